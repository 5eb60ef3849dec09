"""Finds the most specific head for a variable. Heads are indexed, not scanned."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, product

from mdrgen.schemata.knowledge import Atom, Term, substitute

_Shape = tuple[int | None, ...]
"""A head's terms, with None for each individual."""


class Heads:
    """A set of heads. A functor may have thousands, but they come in a few shapes."""

    def __init__(self, heads: Iterable[Atom]) -> None:
        groups: dict[tuple[str, _Shape], dict[Atom, None]] = defaultdict(dict)
        for head in heads:
            shape = tuple(None if isinstance(term, str) else term for term in head.terms)
            groups[head.functor, shape][head] = None
        # Of two heads that match, the more specific has fewer parameters.
        self._shapes: dict[str, dict[_Shape, dict[Atom, None]]] = defaultdict(dict)
        for functor, shape in sorted(groups, key=lambda key: len(set(key[1]) - {None})):
            self._shapes[functor][shape] = groups[functor, shape]

    def covering(self, atom: Atom) -> Iterator[Atom]:
        """Yield the heads of which `atom` is an instance, the most specific first."""
        for shape, heads in self._shapes.get(atom.functor, {}).items():
            pairs = zip(shape, atom.terms, strict=True)
            head = Atom(atom.functor, tuple([t if slot is None else slot for slot, t in pairs]))
            if head in heads and covers(head, atom):
                yield head

    def ambiguity(self) -> tuple[Atom, Atom, Atom] | None:
        """Return two heads that overlap, and their overlap, if that is not itself a head."""
        for shapes in self._shapes.values():
            partial = [shape for shape in shapes if set(shape) != {None}]
            for one, other in combinations(partial, 2):
                for first, second in product(shapes[one], shapes[other]):
                    shared = _unify(first, second)
                    if shared is not None and next(self.covering(shared)) != shared:
                        return first, second, shared
        return None


def covers(head: Atom, atom: Atom) -> bool:
    return substitute(head.terms, atom.terms) == atom.terms


def _unify(one: Atom, other: Atom) -> Atom | None:
    """Return the most general instance of both heads, if they have one."""
    terms: list[Term] = list(one.terms)
    for position, wanted in enumerate(other.terms):
        pair = {terms[position], wanted if isinstance(wanted, str) else terms[wanted]}
        individuals = [term for term in pair if isinstance(term, str)]
        if len(individuals) > 1:
            return None
        kept = individuals[0] if individuals else min(pair)
        terms = [kept if term in pair else term for term in terms]
    return Atom(one.functor, tuple(terms))
