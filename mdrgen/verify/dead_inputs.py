"""Checks that a mote with a `period` does not go blind when one of its inputs or peers dies."""

from collections.abc import Collection

from mdrgen.build import Build, shared_tables
from mdrgen.errors import CheckError
from mdrgen.program.blindness import Behaviour, Verdict
from mdrgen.program.program import Program
from mdrgen.text import listing


def check_dead_inputs(build: Build) -> dict[str, dict[str, Verdict]]:
    """Return the verdicts of one agent for each table. The published searches promise nothing."""
    programs = (table.program for table in shared_tables(build))
    return {
        program.name: DeadInputs(program).check_each()
        for program in programs
        if program.settings.period is not None and not program.settings.search
    }


class DeadInputs:
    """What one mote does without some of the inputs and peers that it reads."""

    def __init__(self, program: Program) -> None:
        self._name, memory = program.name, program.readable if program.remembers else None
        self._behaviour = Behaviour(program.diagram, memory)
        self.inputs: dict[str, set[int]] = {}
        """The sensors that each input silences, whether it is the mote's own or a peer's."""

        self.peers: dict[str, set[int]] = {}
        self._own: dict[str, set[int]] = {}
        for sensor in sorted(self._behaviour.sensors):
            spec = program.sensors[sensor]
            if spec.owner != program.name:
                self.peers.setdefault(spec.owner, set()).add(sensor)
            for name in spec.sources:
                self.inputs.setdefault(name, set()).add(sensor)
                if spec.owner == program.name:
                    self._own[name] = self.inputs[name]

    def check_each(self) -> dict[str, Verdict]:
        """Return the verdict for each own input and peer. A blind mote is a `CheckError`."""
        outages = self._own | self.peers
        verdicts = {name: self.check([name], dead) for name, dead in outages.items()}
        self.check(outages, self._behaviour.sensors)
        return verdicts

    def check(self, names: Collection[str], dead: Collection[int]) -> Verdict:
        """`dead` are the sensors that are silent while these inputs and peers are dead."""
        if (verdict := self._behaviour.verdict(dead)) is Verdict.BLIND:
            raise CheckError(
                f"{self._name}: with {listing([*names])} dead, it goes blind: it keeps returning "
                "MDR_OK with an answer that no reading can change. Compile it again, or fit it "
                "again if it came from a log, to give it a fallback"
            )
        return verdict
