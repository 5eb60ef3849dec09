"""Schemata and individuals as a model, grounded only as far as a query needs."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.common.collector import uncollected
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.network.model.network import Count, Network, Variable
from mdrgen.network.model.time import long_run, previous
from mdrgen.schemata.ancestry import (
    GroundAncestry,
    GroundFamily,
    Individuals,
    Population,
    Relations,
)
from mdrgen.schemata.knowledge import (
    Atom,
    Combination,
    Declaration,
    Definition,
    KnowledgeBase,
    Parent,
    states_of,
)
from mdrgen.schemata.names import ground_name, parse_atom
from mdrgen.schemata.scope import wrong_arity


@dataclass(frozen=True, slots=True)
class Use:
    """Where a ground variable's table comes from."""

    schema: int
    """An index into the knowledge base's `schemata`."""

    parents: tuple[str, ...]
    """The ground variable on each axis of that schema's table. A name may repeat."""


@dataclass(frozen=True, eq=False)
class Structure:
    """A ground network, with the schema that each of its tables comes from."""

    network: Network
    """With uniform tables where the numbers are left out."""

    uses: Mapping[str, Use]
    """For each variable that is not a combination."""


def ground(
    kb: KnowledgeBase, individuals: Individuals | None = None, relations: Relations | None = None
) -> "GroundModel":
    """Return the model for these individuals, after the checks that need no grounding."""
    return GroundModel(Population(kb, individuals or {}, relations or {}))


class GroundModel:
    """Stands in for a `Network`, and grounds each variable only when a query needs it."""

    def __init__(self, world: Population) -> None:
        world.check()
        self.kb = world.kb
        self._world = world
        self._ancestry = GroundAncestry(world)
        self._ancestry.check_plain_cycles()
        self._index = {schema.head: index for index, schema in enumerate(self.kb.schemata)}
        self._tables: dict[tuple[int, tuple[int, ...]], Floats] = {}

    def names(self) -> Iterator[str]:
        """Yield each declared ground variable's name, unless their number is over the limit."""
        types, declarations = self._world.types, self.kb.declarations.values()
        self._ancestry.check_count(sum(prod(len(types[k]) for k in d.types) for d in declarations))
        for declaration in declarations:
            for arguments in product(*(types[kind] for kind in declaration.types)):
                yield ground_name(declaration.functor, arguments)

    def domains(self, functor: str) -> list[Sequence[str]]:
        """Return the individuals that may stand in each argument of a functor."""
        return [tuple(self._world.types[kind]) for kind in self._declaration(functor).types]

    def __contains__(self, name: str) -> bool:
        atom = self._split(name)
        declaration = self.kb.declarations.get(atom.functor)
        return (
            declaration is not None
            and len(declaration.types) == len(atom.terms)
            and all(
                term in self._world.types[kind]
                for term, kind in zip(atom.terms, declaration.types, strict=True)
            )
            and self._ancestry.name(atom) == name
        )

    def part(self, names: Iterable[str]) -> Network:
        """Return these variables and their ancestors, in the long run if the model has time."""
        return long_run(self.history(names))

    def history(self, names: Iterable[str], given: Container[str] = ()) -> Network:
        """Return these variables and their ancestors in any round. A given root needs no table."""
        structure = self.structure(names)
        for name, use in structure.uses.items():
            schema = self.kb.schemata[use.schema]
            if schema.table is None and (use.parents or name not in given):
                raise InputError(
                    f"{name} has no probabilities; write the rows `p({schema}"
                    f"{' | ...' if schema.parents else ''}) = ...`,"
                    " or learn them with `mdrgen fit --deployment`",
                    Place(self.kb.file, schema.line),
                )
        return structure.network

    @uncollected()
    def structure(self, names: Iterable[str]) -> Structure:
        """Like `history`, but numbers may be missing, and each table is traced to its schema."""
        families = self._ancestry.families(map(self._atom, names))
        named = {node: self._ancestry.name(node) for node in families}
        variables, uses = [], {}
        for node, family in families.items():
            name, parents = named[node], tuple([named[parent] for parent in family.parents])
            states = states_of(node, self.kb.declarations)
            if isinstance(node, Combination) and name in self:
                message = f"{name!r} names both a variable and a combination; rename the variable"
                raise InputError(message, Place(self.kb.file))
            if isinstance(node, Atom) and node.previous:
                variables.append(previous(named[node._replace(previous=False)], states))
                continue
            if family.combination is not None:
                count = self._count(node, family, family.combination)
                variables.append(Variable(name, states, parents, count))
                continue
            uses[name] = Use(self._index[family.rule.head], parents)
            distinct = tuple(dict.fromkeys(parents))
            table = self._table(uses[name].schema, tuple(map(distinct.index, parents)))
            variables.append(Variable(name, states, distinct, table))
        return Structure(Network.of(variables), uses)

    def _count(self, node: Parent, family: GroundFamily, combination: Combination) -> Count:
        members, declared = len(family.parents), self.kb.declarations
        needed = members if combination.at_least is None else min(combination.at_least, members + 1)
        count = Count(needed, (combination.matching,) * members)
        if (
            isinstance(node, Atom)
            and isinstance(family.rule, Definition)
            and family.rule.negated != (declared[node.functor].true == 0)
        ):
            return count.negated([len(declared[combination.atom.functor].states)] * members)
        return count

    def _table(self, index: int, axes: tuple[int, ...]) -> Floats:
        """Return a schema's table, or its diagonal where parents are the same variable."""
        if (index, axes) not in self._tables:
            schema = self.kb.schemata[index]
            table = schema.table
            if table is None:
                table = np.full(schema.shape, 1 / schema.shape[-1])
            sizes = dict(zip(axes, schema.shape, strict=False))
            if len(sizes) < len(axes):
                states = np.indices(list(sizes.values()), sparse=True)
                table = table[tuple(states[axis] for axis in axes)]
            self._tables[index, axes] = table
        return self._tables[index, axes]

    def _split(self, name: str) -> Atom:
        if name in self.kb.declarations:
            return Atom(name, ())
        functor, arguments = parse_atom(name)
        return Atom(functor, tuple([individual for individual, _ in arguments]))

    def _atom(self, name: str) -> Atom:
        atom = self._split(name)
        declaration = self._declaration(atom.functor, name)
        if len(atom.terms) != len(declaration.types):
            fault: str | None = wrong_arity(declaration, len(atom.terms))
        else:
            fault = self._world.type_error(atom)
        if not fault and self._ancestry.name(atom) != name:
            fault = f"it is written {self._ancestry.name(atom)!r}"
        if fault:
            raise InputError(f"the model has no variable {name!r}: {fault}")
        return atom

    def _declaration(self, functor: str, name: str | None = None) -> Declaration:
        if functor in self.kb.declarations:
            return self.kb.declarations[functor]
        # Suggest whole names: each functor, with the arguments as they were typed.
        name = name or functor
        rest = name[len(functor) :] if name.startswith(functor) else ""
        known = (other + rest * bool(d.types) for other, d in self.kb.declarations.items())
        raise InputError(f"the model has no variable {name!r}{suggest(name, known)}")
