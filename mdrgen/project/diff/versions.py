"""An output folder as `diff` compares it: its motes, their links and their C."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from mdrgen.backend.codegen.names import AgentNames, agent_names
from mdrgen.backend.codegen.radio_view import RADIO_SOURCE, radio_files
from mdrgen.backend.radio.policy import MoteLinks, policy
from mdrgen.common.files import read_text
from mdrgen.project.build import Build

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_VERSION = re.compile(r"^#define \w+_MDRGEN_VERSION .*", re.MULTILINE)
_INCLUDE = re.compile(r'^#\s*include "(\w+\.h)"', re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Version:
    folder: Path
    build: Build
    _files: dict[str, tuple[bytes, list[str]]] = field(default_factory=dict)
    """The hash of each file's code, and the headers that it includes."""

    @cached_property
    def names(self) -> list[str]:
        return [mote.agent.name for mote in self.build.motes]

    @cached_property
    def c_names(self) -> list[AgentNames]:
        return agent_names(self.names)

    @cached_property
    def nodes(self) -> list[MoteLinks]:
        return policy(self.build)

    @property
    def ids(self) -> tuple[int, ...]:
        return self.build.deployment.node_ids

    def code(self, place: int) -> dict[str, bytes]:
        """Hash each file of a mote's C. Comments, spacing and mdrgen's version do not count."""
        names, node = self.c_names[place], self.nodes[place]
        files = [names.source]
        if node.asks or node.serves:
            files += [radio_files(names.stem)[1], RADIO_SOURCE]
        for name in files:  # The list grows as it is read.
            if name not in self._files:
                text = _VERSION.sub("", _COMMENT.sub(" ", read_text(self.folder / name)))
                digest = sha256(" ".join(text.split()).encode()).digest()
                self._files[name] = digest, _INCLUDE.findall(text)
            files += [header for header in self._files[name][1] if header not in files]
        return {name: self._files[name][0] for name in files}


def same_motes(old: Version, new: Version) -> dict[int, int]:
    """Map places among the old agents to places among the new.

    Agents are paired by name. Of those that are left, two with one node id count as a renaming.
    """
    by_name = {name: place for place, name in enumerate(new.names)}
    pairs = {place: by_name.pop(name) for place, name in enumerate(old.names) if name in by_name}
    by_id = {new.ids[place]: place for place in by_name.values()}
    renamed = {p: by_id[node] for p, node in enumerate(old.ids) if p not in pairs and node in by_id}
    return pairs | renamed
