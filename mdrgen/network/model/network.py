"""The network: variables, their states and their probability tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

from mdrgen.common.arrays import Floats
from mdrgen.common.errors import InputError, suggest
from mdrgen.network.model.graph import reachable

Evidence = Mapping[str, int]
"""The index of the known state of some variables."""

NO_EVIDENCE: Evidence = MappingProxyType({})


@dataclass(frozen=True)
class Count:
    """A combination, in place of a table: state 1 exactly when enough parents match.

    Parent i matches when its state is one of `matching[i]`. `exists` needs one match, and `forall`
    as many as there are parents. The order of the parents means nothing.
    """

    at_least: int
    matching: tuple[tuple[int, ...], ...]

    def negated(self, sizes: Iterable[int]) -> "Count":
        """Return the opposite combination, given each parent's number of states.

        Fewer than k of n parents match exactly when at least n - k + 1 do not.
        """
        pairs = zip(sizes, self.matching, strict=True)
        others = tuple(tuple(s for s in range(size) if s not in states) for size, states in pairs)
        return Count(len(others) - self.at_least + 1, others)


@dataclass(frozen=True, eq=False)
class Variable:
    """One ground variable. Its table has an axis per parent, then one for its own states.

    Variables of one schema share one array, so a table is never changed in place.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats | Count
    previous_of: str | None = None
    """In a model with time: the variable whose state in the round before this one stands for."""

    terminal: bool = False
    """Whether it has a value only once, after the last round, as GeNIe's terminal nodes do."""

    def state_index(self, state: str) -> int:
        """Return the index of a state as a user typed it: any letter case, if that is clear."""
        if state in self.states:
            return self.states.index(state)
        alike = [i for i, known in enumerate(self.states) if known.lower() == state.lower()]
        if len(alike) == 1:
            return alike[0]
        raise InputError(
            f"{self.name} has no state {state!r} (it has {', '.join(self.states[:12])}"
            f"{', ...' if len(self.states) > 12 else ''}){suggest(state, self.states)}"
        )


@dataclass(frozen=True, eq=False)
class Network:
    """A checked, acyclic network, with its variables in declaration order.

    Algorithms break ties by that order and never by name, so renaming changes no result.
    """

    variables: Mapping[str, Variable]

    @classmethod
    def of(cls, variables: Iterable[Variable]) -> "Network":
        """Gather variables. To check those that were built by hand, see `formats.as_network`."""
        named: dict[str, Variable] = {}
        for variable in variables:
            if named.setdefault(variable.name, variable) is not variable:
                raise InputError(f"two variables are named {variable.name!r}; rename one")
        return cls(named)

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.variables.values())

    def __len__(self) -> int:
        return len(self.variables)

    def __contains__(self, name: str) -> bool:
        return name in self.variables

    def __getitem__(self, name: str) -> Variable:
        if name not in self.variables:
            raise InputError(f"the model has no variable {name!r}{suggest(name, self.variables)}")
        return self.variables[name]

    @cached_property
    def position(self) -> Mapping[str, int]:
        """Each variable's place in declaration order."""
        return {name: index for index, name in enumerate(self.variables)}

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        children: dict[str, list[str]] = {name: [] for name in self.variables}
        for variable in self:
            for parent in variable.parents:
                children[parent].append(variable.name)
        return children

    def names(self) -> Iterable[str]:
        return self.variables.keys()

    def part(self, names: Iterable[str]) -> "Network":
        """Return these variables and their ancestors: all that a question about them needs."""
        return self._closure(names, lambda variable: variable.parents)

    def history(self, names: Iterable[str]) -> "Network":
        """Like `part`, but also with all that they depend on through earlier rounds."""
        return self._closure(names, lambda v: [v.previous_of] if v.previous_of else v.parents)

    def _closure(
        self, names: Iterable[str], causes: Callable[[Variable], Iterable[str]]
    ) -> "Network":
        found = reachable([self[name].name for name in names], lambda name: causes(self[name]))
        return Network({name: self[name] for name in sorted(found, key=self.position.__getitem__)})
