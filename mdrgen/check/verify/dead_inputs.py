"""Checks that a mote with a `period` does not go blind when one of its inputs or peers dies."""

from collections.abc import Collection

from mdrgen.backend.table.compiled import FORMAT
from mdrgen.common.errors import CheckError
from mdrgen.common.text import listing
from mdrgen.program.blindness import Behaviour, Verdict
from mdrgen.program.program import Program
from mdrgen.project.build import Build, shared_tables

ALL_INPUTS = "all of them at once"


def check_dead_inputs(build: Build) -> dict[str, dict[str, Verdict]]:
    """Return the verdicts of one agent for each table. The published searches promise nothing.

    A design of an earlier release did not promise this either, so its verdicts fail nothing.
    """
    promised = build.format == FORMAT and not build.deployment.fitted_with_model
    programs = (table.program for table in shared_tables(build))
    return {
        program.name: DeadInputs(program).check_each(promised)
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

    def check_each(self, promised: bool) -> dict[str, Verdict]:
        """Return the verdict for each own input and peer, and a blind one for all of them."""
        outages = self._own | self.peers
        cases = {name: {name: dead} for name, dead in outages.items()} | {ALL_INPUTS: outages}
        verdicts = {}
        for name, case in cases.items():
            dead = set[int]().union(*case.values())
            verdict = self.check(case, dead) if promised else self._behaviour.verdict(dead)
            if name != ALL_INPUTS or verdict is Verdict.BLIND:
                verdicts[name] = verdict
        return verdicts

    def check(self, names: Collection[str], dead: Collection[int]) -> Verdict:
        """`dead` are the sensors that are silent while these inputs and peers are dead."""
        if (verdict := self._behaviour.verdict(dead)) is Verdict.BLIND:
            raise CheckError(
                f"{self._name}: with {listing([*names])} dead, it goes blind: it keeps returning "
                "MDR_OK with an answer that no reading can change. Give its rules a fallback, or "
                "fit it again"
            )
        return verdict
