"""A checked knowledge base: declarations, and the schemata that give each variable its table.

Its parts can be turned back into .kb text, for messages, for ground names and for writing files.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mdrgen.common.arrays import Floats
from mdrgen.common.text import true_index
from mdrgen.schemata.names import spell, spell_individual

BOOLEAN = ("false", "true")

Term = str | int
"""An individual, or a parameter, known by the position where it first stands in the head.

Statements that differ only in what they call their parameters are therefore equal.
"""

MEMBER = -1
"""The term for the parameter that a combination binds."""


def substitute(terms: Sequence[Term], values: Sequence[Term]) -> tuple[Term, ...]:
    """Replace the head's parameters by `values`, one for each of its positions."""
    return tuple([t if isinstance(t, str) or t == MEMBER else values[t] for t in terms])


class Atom(NamedTuple):
    functor: str
    terms: tuple[Term, ...]
    previous: bool = False
    """Whether it stands for the variable in the round before."""

    @property
    def is_general(self) -> bool:
        """Whether, as a head, it matches every variable of its functor."""
        return self.terms == tuple(range(len(self.terms)))

    def instance(self, values: Sequence[Term]) -> "Atom":
        return self._replace(terms=substitute(self.terms, values))


@dataclass(frozen=True)
class Combination:
    """True when `atom` is in one of the `matching` states for enough members of a set."""

    at_least: int | None
    """None for all of them."""

    over: Atom
    """A type, or a relation with its one term."""

    atom: Atom
    matching: tuple[int, ...]
    parameter: str = field(compare=False)
    """What the file calls the member."""

    def instance(self, values: Sequence[Term]) -> "Combination":
        return replace(self, over=self.over.instance(values), atom=self.atom.instance(values))


Parent = Atom | Combination


@dataclass(frozen=True)
class Declaration:
    functor: str
    types: tuple[str, ...]
    states: tuple[str, ...]
    line: int | None = None

    @property
    def true(self) -> int | None:
        """The index of the true state, if this is a false/true variable."""
        return true_index(self.states)


Declarations = Mapping[str, Declaration]


def states_of(parent: Parent, declarations: Declarations) -> tuple[str, ...]:
    return declarations[parent.functor].states if isinstance(parent, Atom) else BOOLEAN


@dataclass(frozen=True, eq=False)
class HeadRule:
    """The parents of the ground variables whose most specific matching head is `head`."""

    head: Atom
    parameters: tuple[str, ...]
    """What the file calls each argument of the head."""

    parents: tuple[Parent, ...]
    line: int | None

    def __str__(self) -> str:
        return atom_text(self.head, self.parameters)


@dataclass(frozen=True, eq=False)
class Schema(HeadRule):
    shape: tuple[int, ...]
    """The number of states of each parent, then of the head."""

    table: Floats | None
    """None where the file leaves the numbers out."""


@dataclass(frozen=True, eq=False)
class Definition(HeadRule):
    """A variable that stands for a combination, its only parent."""

    negated: bool


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    """Every ground variable matches exactly one most specific schema or definition."""

    file: str
    declarations: Mapping[str, Declaration]
    schemata: tuple[Schema, ...]
    definitions: tuple[Definition, ...] = ()

    def with_tables(self, tables: Mapping[int, Floats]) -> "KnowledgeBase":
        """Return it with new tables for the schemata at these indices."""
        schemata = list(self.schemata)
        for index, table in tables.items():
            schema = schemata[index]
            if table.shape != schema.shape:
                raise ValueError(f"{schema} needs shape {schema.shape}, not {table.shape}")
            schemata[index] = replace(schema, table=table)
        return replace(self, schemata=tuple(schemata))


def atom_text(atom: Atom, parameters: Sequence[str]) -> str:
    """Return an atom as .kb text. The last of `parameters` stands for `MEMBER`."""
    arguments = [spell_individual(t) if isinstance(t, str) else parameters[t] for t in atom.terms]
    text = spell(atom.functor) + (f"({', '.join(arguments)})" if arguments else "")
    return f"previous {text}" if atom.previous else text


def parent_text(parent: Parent, parameters: Sequence[str], declarations: Declarations) -> str:
    if isinstance(parent, Atom):
        return atom_text(parent, parameters)
    member = parent.parameter
    # A parent that came from another head may call its member what this head calls a parameter.
    while member in parameters:
        member += "1"
    quantifier = {None: "forall", 1: "exists"}.get(parent.at_least, f"atleast {parent.at_least}")
    atom = atom_text(parent.atom, [*parameters, member])
    literal = _literal_text(atom, declarations[parent.atom.functor], parent.matching)
    return f"{quantifier} {member} in {atom_text(parent.over, parameters)}: {literal}"


def row_text(rule: HeadRule, states: Sequence[int], declarations: Declarations) -> str:
    """Return `p(head | conditions)` for one state of each parent."""
    conditions = []
    for parent, state in zip(rule.parents, states, strict=True):
        text = parent_text(parent, rule.parameters, declarations)
        if isinstance(parent, Combination):
            conditions.append(text if state else f"~{text}")
        else:
            conditions.append(_literal_text(text, declarations[parent.functor], (state,)))
    return f"p({rule} | {', '.join(conditions)})" if conditions else f"p({rule})"


def _literal_text(atom: str, declaration: Declaration, matching: Sequence[int]) -> str:
    """Say that `atom` is in one state, or in any state but one."""
    if declaration.true is not None:
        return atom if declaration.true in matching else f"~{atom}"
    if len(matching) == 1:
        return f"{atom} = {spell(declaration.states[matching[0]])}"
    (other,) = set(range(len(declaration.states))).difference(matching)
    return f"{atom} != {spell(declaration.states[other])}"
