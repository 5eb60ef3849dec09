"""Which ground variables a question needs: their rules, their parents, their names and order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mdrgen import limits
from mdrgen.errors import InputError, Place
from mdrgen.model.graph import cycle_text, find_cycle
from mdrgen.schemata.heads import Heads
from mdrgen.schemata.knowledge import MEMBER, Atom, Combination, Definition, HeadRule, Parent, Term
from mdrgen.schemata.names import ground_name
from mdrgen.schemata.phrases import parent_text
from mdrgen.schemata.world import Population


class GroundFamily(NamedTuple):
    """Where one ground variable comes from."""

    rule: HeadRule
    """For a combination with no variable of its own, a rule that has it as a parent."""

    parents: Sequence[Parent]
    """One for each parent of a schema, so maybe with repeats; or a combination's members."""

    combination: Combination | None


class GroundAncestry:
    """Walks from ground variables, which are parents with no parameters, up to their roots."""

    def __init__(self, world: Population) -> None:
        self._world = world
        self._kb = kb = world.kb
        self._rules: dict[Atom, HeadRule] = {r.head: r for r in (*kb.schemata, *kb.definitions)}
        self._heads = Heads(self._rules)
        self._position = {functor: index for index, functor in enumerate(kb.declarations)}
        # Equal combinations get one name and one place, from the first that is like them.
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
        """Refuse a cycle that no relation or named individual breaks, asked about or not."""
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
        if fault := self._world.misfit(parent):
            message = f"{self.name(child)} depends on {self.name(parent)}, but {fault}"
            raise InputError(message, Place(self._kb.file, rule.line))
        return self._rule(parent)

    def _family(
        self, node: Parent, rule: HeadRule, members: dict[Combination, list[Atom]]
    ) -> GroundFamily:
        """`members` keeps those of each combination, which many definitions may share."""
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
