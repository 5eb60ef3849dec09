"""Checks that a mote with a `period` does not go blind when one of its inputs or peers dies."""

from collections.abc import Collection

from mdrgen.build import Build, Mote
from mdrgen.deployment.inputs import users_of_inputs
from mdrgen.errors import CheckError
from mdrgen.program.blindness import Behaviour, Verdict
from mdrgen.program.diagram import Diagram
from mdrgen.text import listing


class DeadInputs:
    """What one mote does without each of the inputs and peers that its table reads."""

    def __init__(self, build: Build, mote: Mote, diagram: Diagram) -> None:
        problem = mote.problem
        assert problem
        self._name = mote.agent.name
        self._behaviour = Behaviour(diagram, len(problem.sensors) if problem.remembers else None)
        specs = [build.deployment.sensors[sensor.variable] for sensor in problem.sensors]
        read = self._behaviour.sensors
        self.inputs = {name: read & {*users} for name, users in users_of_inputs(specs).items()}
        """The sensors that each input silences, whether it is the mote's own or a peer's."""

        self.peers = {
            peer.name: read & {at for at, spec in enumerate(specs) if spec.owner == peer.name}
            for peer in problem.peers
        }
        of_peers = frozenset().union(*self.peers.values())
        own = {name: sensors - of_peers for name, sensors in self.inputs.items()}
        self._outages = {name: sensors for name, sensors in (own | self.peers).items() if sensors}

    def check_each(self) -> dict[str, Verdict]:
        """Return the verdict for each own input and peer. A blind mote is a `CheckError`."""
        verdicts = {name: self.check([name], dead) for name, dead in self._outages.items()}
        self.check(self._outages, self._behaviour.sensors)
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
