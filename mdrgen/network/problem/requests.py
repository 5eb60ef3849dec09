"""An agent's problem before the compiler has chosen which of a peer's sensors travel together."""

from dataclasses import dataclass, replace
from functools import cached_property

from mdrgen.network.problem.problem import Problem
from mdrgen.program.settings import Settings

Requests = tuple[tuple[int, ...], ...]
"""The sensors of each request, as indices into `PosedProblem.splittable.sensors`."""

UNSPLIT: Requests = ()
"""The choice of one request for each peer."""


@dataclass(frozen=True, eq=False)
class PosedProblem:
    unsplit: Problem
    """The problem with one request for each peer."""

    splittable: Problem | None = None
    """The problem whose sensors may be divided among requests, or None if they may not.

    It is `unsplit` itself, unless some sensors only matter once requests are split. A sensor may
    say nothing new beside another one in the same reply. In a request of its own it can be the
    cheaper one to ask for, or arrive when the other is lost.
    """

    @property
    def settings(self) -> Settings:
        return self.unsplit.settings

    @cached_property
    def by_peer(self) -> Requests:
        """The sensors that each peer can be asked for."""
        problem = self.splittable or self.unsplit
        return tuple(problem.channels[channel] for channel in problem.requests)

    def under(self, settings: Settings) -> "PosedProblem":
        unsplit = self.unsplit.under(settings)
        if self.splittable is self.unsplit:
            return PosedProblem(unsplit, unsplit)
        return PosedProblem(unsplit, self.splittable and self.splittable.under(settings))

    def split(self, requests: Requests) -> Problem:
        """Return the problem with these requests. Each has the radio's whole cost and loss."""
        if requests == UNSPLIT:
            return self.unsplit
        problem = self.splittable or self.unsplit
        sensors = [sensor for sensor in problem.sensors if sensor.peer is None]
        peers = []
        for number, request in enumerate(requests):
            owner = problem.sensors[request[0]].peer
            assert owner is not None
            peers.append(problem.peers[owner])
            sensors += (replace(problem.sensors[index], peer=number) for index in request)
        return replace(problem, sensors=tuple(sensors), peers=tuple(peers))
