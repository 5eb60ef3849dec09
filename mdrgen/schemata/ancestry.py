"""Finds the ground variables that a query needs, for a deployment's individuals and relations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mdrgen.common import limits
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.network.model.graph import cycle_text, find_cycle
from mdrgen.schemata.heads import Heads
from mdrgen.schemata.knowledge import (
    MEMBER,
    Atom,
    Combination,
    Definition,
    HeadRule,
    KnowledgeBase,
    Parent,
    Term,
    parent_text,
)
from mdrgen.schemata.names import ground_name, is_word, spell_individual

Individuals = Mapping[str, Sequence[str]]
Relations = Mapping[str, Mapping[str, Sequence[str]]]


class Population:
    """A deployment's individuals and relations, and the check that a knowledge base fits them."""

    def __init__(self, kb: KnowledgeBase, individuals: Individuals, relations: Relations) -> None:
        self.kb = kb
        self.relations = relations
        self.types = {name: _ranks(members) for name, members in individuals.items()}
        """The individuals of each type, each with its place in the type's list."""

        self.everyone = _ranks([one for members in self.types.values() for one in members])

    def members(self, over: Atom) -> Sequence[str]:
        """Return the individuals of a type, or of a relation of one individual."""
        if not over.terms:
            return list(self.types[over.functor])
        return list(dict.fromkeys(self.relations[over.functor].get(str(over.terms[0]), ())))

    def type_error(self, atom: Atom) -> str | None:
        """Return a message if some individual in `atom` is not of its argument's type."""
        for term, kind in zip(atom.terms, self.kb.declarations[atom.functor].types, strict=True):
            if isinstance(term, str) and term not in self.types[kind]:
                if term in self.everyone:
                    return f"{term!r} is not of the type {kind}, which {atom.functor} takes"
                return (
                    f"the type {kind} has no individual {term!r}{suggest(term, self.types[kind])}"
                )
        return None

    def check(self) -> None:
        """Refuse a knowledge base that names an absent type, relation or individual."""
        kb = self.kb
        for declaration in kb.declarations.values():
            for kind in declaration.types:
                if fault := self._unknown_type(kind):
                    raise InputError(fault, Place(kb.file, declaration.line))
        for rule in (*kb.schemata, *kb.definitions):
            if fault := self._parameter_for_individual(rule.head, rule.parameters):
                raise InputError(fault, Place(kb.file, rule.line))
            for part in (rule.head, *rule.parents):
                if isinstance(part, Combination):
                    fault = self._unknown_set(part.over) or self.type_error(part.atom)
                else:
                    fault = self.type_error(part)
                if fault:
                    raise InputError(fault, Place(kb.file, rule.line))

    def _parameter_for_individual(self, head: Atom, parameters: Sequence[str]) -> str | None:
        """A head such as `fire(Kitchen)` is meant for one room, but would apply to all of them."""
        kinds = self.kb.declarations[head.functor].types
        for term, name, kind in zip(head.terms, parameters, kinds, strict=True):
            if isinstance(term, str) or not is_word(name) or name.lower() == kind.lower():
                continue
            for individual in self.types[kind]:
                if individual.lower() == name.lower():
                    return (
                        f"{name} starts with a capital, so it stands for every {kind}. For the "
                        f"individual write {spell_individual(individual)}, or else rename {name}"
                    )
        return None

    def _unknown_type(self, name: str) -> str | None:
        if name in self.types:
            return None
        if name in self.relations:
            return f"{name} is a relation, not a type; as a set it is written {name}(X)"
        advice = suggest(name, self.types) or "; list it under [individuals] in a deployment file"
        return f"unknown type {name!r}{advice}"

    def _unknown_set(self, over: Atom) -> str | None:
        name = over.functor
        if not over.terms:
            return self._unknown_type(name)
        if name not in self.relations:
            if name in self.types:
                return f"{name} is a type, not a relation; write it with no argument"
            advice = suggest(name, self.relations) or f"; add [relations.{name}] to the deployment"
            return f"unknown relation {name!r}{advice}"
        (term,) = over.terms
        if isinstance(term, str) and term not in self.everyone:
            return f"unknown individual {term!r} in {name}(...){suggest(term, self.everyone)}"
        return None


def _ranks(names: Sequence[str]) -> dict[str, int]:
    return {name: rank for rank, name in enumerate(dict.fromkeys(names))}


class GroundFamily(NamedTuple):
    """Where one ground variable comes from."""

    rule: HeadRule
    """For a combination with no variable of its own, a rule that has it as a parent."""

    parents: Sequence[Parent]
    """One for each parent of a schema, so maybe with repeats; or a combination's members."""

    combination: Combination | None


class GroundAncestry:
    """Walks from ground variables up to their roots. Each node is a ground `Parent`."""

    def __init__(self, world: Population) -> None:
        self._world = world
        self._kb = kb = world.kb
        self._rules: dict[Atom, HeadRule] = {r.head: r for r in (*kb.schemata, *kb.definitions)}
        self._heads = Heads(self._rules)
        self._position = {functor: index for index, functor in enumerate(kb.declarations)}
        # Combinations that differ only in individuals take their parameter name and their
        # position in the network from the first of them.
        self._first: dict[Combination, tuple[str, int, int]] = {}
        for rule in sorted(self._rules.values(), key=lambda r: self._position[r.head.functor]):
            for parent in rule.parents:
                if isinstance(parent, Combination):
                    first = (parent.parameter, self._position[rule.head.functor], len(self._first))
                    self._first.setdefault(_outline(parent), first)

    def families(self, atoms: Iterable[Atom]) -> dict[Parent, GroundFamily]:
        """Return these variables and their ancestors in any round, in declaration order."""
        wanted: dict[Parent, HeadRule] = {}
        for atom in atoms:
            wanted[atom] = self._rule(atom)
            self.check_count(len(wanted))
        families: dict[Parent, GroundFamily] = {}
        members: dict[Combination, list[Atom]] = {}
        waiting, arcs = list(wanted), 0
        for node in waiting:
            if isinstance(node, Atom) and node.previous:
                families[node] = GroundFamily(wanted[node], (), None)
                if (now := node._replace(previous=False)) not in wanted:
                    wanted[now] = wanted[node]
                    waiting.append(now)
                continue
            family = families[node] = self._family(node, wanted[node], members)
            arcs += len(family.parents)
            self.check_count(len(wanted), arcs)
            for parent in family.parents:
                if parent not in wanted:
                    wanted[parent] = self._parent_rule(parent, node, family.rule)
                    waiting.append(parent)
        self._check_acyclic(families)
        return {node: families[node] for node in sorted(families, key=self._order)}

    def name(self, node: Parent) -> str:
        if isinstance(node, Atom):
            name = ground_name(node.functor, [str(term) for term in node.terms])
            return f"previous {name}" if node.previous else name
        named = replace(node, parameter=self._first[_outline(node)][0])
        return parent_text(named, (), self._kb.declarations)

    def check_count(self, variables: int, arcs: int = 0) -> None:
        if variables > limits.GROUND_VARIABLES or arcs > limits.GROUND_ARCS:
            raise InputError(
                f"the ground network is over the limit of {limits.GROUND_VARIABLES:,} variables"
                f" or {limits.GROUND_ARCS:,} arcs; ask about fewer variables or individuals",
                Place(self._kb.file),
            )

    def check_plain_cycles(self) -> None:
        """Refuse a cycle among the general schemata, even if no query would reach it."""
        graph = {
            head.functor: [
                p.functor for p in rule.parents if isinstance(p, Atom) and not p.previous
            ]
            for head, rule in self._rules.items()
            if head.is_general
        }
        if cycle := find_cycle(graph):
            functor = cycle[0]
            types = [self._world.types[kind] for kind in self._kb.declarations[functor].types]
            if all(types):
                self.families([Atom(functor, tuple(next(reversed(kind)) for kind in types))])

    def _rule(self, atom: Atom) -> HeadRule:
        return self._rules[next(self._heads.covering(atom._replace(previous=False)))]

    def _parent_rule(self, parent: Parent, child: Parent, rule: HeadRule) -> HeadRule:
        if isinstance(parent, Combination):
            return rule
        if fault := self._world.type_error(parent):
            message = f"{self.name(child)} depends on {self.name(parent)}, but {fault}"
            raise InputError(message, Place(self._kb.file, rule.line))
        return self._rule(parent)

    def _family(
        self, node: Parent, rule: HeadRule, members: dict[Combination, list[Atom]]
    ) -> GroundFamily:
        """Return a node's parents. `members` caches each combination's, which nodes may share."""
        if isinstance(node, Atom):
            parents = [parent.instance(node.terms) for parent in rule.parents]
            if not isinstance(rule, Definition):
                return GroundFamily(rule, parents, None)
            node = parents[0]
        assert isinstance(node, Combination)
        functor, terms, previous = node.atom
        if node not in members:
            members[node] = [
                Atom(functor, tuple([member if t == MEMBER else t for t in terms]), previous)
                for member in self._world.members(node.over)
            ]
        return GroundFamily(rule, members[node], node)

    def _order(self, node: Parent) -> tuple[int, ...]:
        """Sort by functor, then by individuals. A combination goes before its first user."""
        if isinstance(node, Atom):
            types = self._kb.declarations[node.functor].types
            ranks = (self._world.types[k][str(t)] for k, t in zip(types, node.terms, strict=True))
            return (self._position[node.functor], 1, *ranks, not node.previous)
        _, position, number = self._first[_outline(node)]
        terms = (*node.over.terms, *node.atom.terms)
        return (position, 0, number, *(self._world.everyone.get(str(t), -1) for t in terms))

    def _check_acyclic(self, families: Mapping[Parent, GroundFamily]) -> None:
        if cycle := find_cycle({node: family.parents for node, family in families.items()}):
            path = cycle_text([self.name(node) for node in cycle])
            place = Place(self._kb.file, families[cycle[0]].rule.line)
            raise InputError(f"the schemata make a cycle: {path}", place)


def _outline(combination: Combination) -> Combination:
    """Return a combination with every individual and outer parameter blanked out."""

    def blank(atom: Atom) -> Atom:
        terms: list[Term] = [MEMBER if term == MEMBER else "" for term in atom.terms]
        return atom._replace(terms=tuple(terms))

    return replace(combination, over=blank(combination.over), atom=blank(combination.atom))
