"""Which sensors can matter to an agent, and the part of the network that they need.

This is d-separation, tested in the moral graph of the ancestors of the variables concerned.
"""

from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mdrgen.network.model.network import Evidence, Network, Variable


@dataclass(frozen=True, eq=False)
class Ancestry:
    """An ancestral subgraph. The part that many agents share is stored once, in `base`."""

    network: Network
    members: dict[str, None]
    children: dict[str, list[str]]
    base: "Ancestry | None"

    @classmethod
    def of(
        cls, network: Network, names: Iterable[str], base: "Ancestry | None" = None
    ) -> "Ancestry":
        ancestry = cls(network, {}, {}, base)
        waiting = list(names)
        while waiting:
            name = waiting.pop()
            if name not in ancestry.members and not (base and name in base.members):
                ancestry.members[name] = None
                for parent in network.variables[name].parents:
                    ancestry.children.setdefault(parent, []).append(name)
                    waiting.append(parent)
        return ancestry

    def children_of(self, name: str) -> Iterator[str]:
        yield from self.children.get(name, ())
        if self.base:
            yield from self.base.children_of(name)

    def spread(
        self, starts: Iterable[str], given: Evidence, observed: Container[str] = ()
    ) -> tuple[dict[str, None], dict[str, None]]:
        """Search the moral graph. Return the variables reached, and those whose tables were used.

        A given or observed variable is reached but not passed through.
        """
        reached = dict.fromkeys(starts)
        families: dict[str, None] = {}
        waiting = list(reached)
        while waiting:
            name = waiting.pop()
            if name in given or name in observed:
                continue
            for child in (name, *self.children_of(name)):
                if child not in families:
                    families[child] = None
                    for member in (child, *self.network.variables[child].parents):
                        if member not in reached:
                            reached[member] = None
                            waiting.append(member)
        return reached, families


def needed_variables(known: Ancestry, names: Collection[str], given: Evidence) -> list[Variable]:
    """Return, in declaration order, what the distribution of `names` given the evidence needs.

    A given variable whose parents say nothing more about `names` becomes a root.
    """
    network = known.network
    reached, families = Ancestry.of(network, names, known).spread(names, given)
    variables = (network[name] for name in sorted(reached, key=network.position.__getitem__))
    return [
        each if each.name in families or not each.parents else _root(each) for each in variables
    ]


def _root(variable: Variable) -> Variable:
    count = len(variable.states)
    return Variable(variable.name, variable.states, (), np.full(count, 1 / count))
