"""Names and patterns of variables: `temp(lab)`, `temp(R)`, and as text, `temp_{R}` and `temp*`."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

from mdrgen.common import limits
from mdrgen.common.errors import InputError, suggest
from mdrgen.network.model.network import Network
from mdrgen.project.deployment.entry import Entry
from mdrgen.schemata import GroundModel
from mdrgen.schemata.names import Argument, ground_name, is_word, normal_name, parse_atom

Model = Network | GroundModel
"""A network, or schemata that are grounded on demand."""

Binding = Mapping[str, str]
"""The individual that each parameter stands for."""

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_GAP = re.compile(rf"{_PLACEHOLDER.pattern}|\*+")
_STAR = "*"
"""Any text. In a pattern it is a parameter that stands for no individual: `*1`, `*3` and so on."""


def filled(template: str, binding: Binding) -> str:
    """Replace each `{R}` that is bound."""
    return _PLACEHOLDER.sub(lambda found: binding.get(found[1], found[0]), template)


def _of_individuals(binding: Binding) -> Binding:
    return {name: value for name, value in binding.items() if not name.startswith(_STAR)}


def filled_name(entry: Entry, binding: Binding) -> str:
    """Return an entry's text with each `{R}` replaced. All must be bound, if any is."""
    binding = _of_individuals(binding)
    for parameter in _PLACEHOLDER.findall(entry.name()):
        if binding and parameter not in binding:
            raise entry.error(f"{{{parameter}}} is not a parameter here; use {{{min(binding)}}}")
    return filled(entry.name(), binding)


@dataclass(frozen=True)
class Pattern:
    """An atom such as `temp(R)` or, if it has no functor, a text template such as `temp_{R}`."""

    functor: str | None
    arguments: tuple[Argument, ...]

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name, free in self.arguments if free))

    def name(self, binding: Binding) -> str:
        parts = [binding[name] if free else name for name, free in self.arguments]
        return "".join(parts) if self.functor is None else ground_name(self.functor, parts)

    def match(self, name: str, individuals: Iterable[str] = ()) -> Binding | None:
        """Return the binding that gives `name`, if any. `individuals` limits a template's gaps."""
        if self.functor is None:
            found = re.fullmatch(self._expression(individuals), name)
            return dict(zip(self.parameters, found.groups(), strict=True)) if found else None
        values = [value for value, _ in parse_atom(name)[1]]
        if len(values) != len(self.arguments):
            return None
        binding = {
            n: value for (n, free), value in zip(self.arguments, values, strict=True) if free
        }
        return binding if self.name(binding) == normal_name(name) else None

    def _expression(self, individuals: Iterable[str]) -> str:
        anyone = "|".join(map(re.escape, individuals)) or ".+"
        pieces, seen = [], set()
        for name, free in self.arguments:
            group = f"p{self.parameters.index(name)}" if free else ""
            first = f"(?P<{group}>{'.*' if name.startswith(_STAR) else anyone})"
            again = f"(?P={group})"
            pieces.append(re.escape(name) if not free else again if group in seen else first)
            seen.add(group)
        return "".join(pieces)

    def covers(self, other: "Pattern") -> bool:
        """Whether this matches all that `other` can: so `other` is at least as specific."""
        unknowns = {name: f"\0{name}" for name in other.parameters}
        return self.match(other.name(unknowns)) is not None


def _literal(text: str) -> Pattern:
    return Pattern(None, (Argument(text, False),))


def _template(text: str) -> Pattern:
    pieces = [
        Argument(piece or f"{_STAR}{index}", True) if index % 2 else Argument(piece, False)
        for index, piece in enumerate(_GAP.split(text))
    ]
    return Pattern(None, tuple(pieces))


class Names:
    """Finds in a model the variables that a user's text stands for."""

    def __init__(
        self,
        model: Model,
        individuals: Mapping[str, Sequence[str]],
        parameters: Collection[str] = (),
    ) -> None:
        """`parameters` are those that any `each` declares."""
        self.model = model
        self._types = {kind.lower() for kind in individuals}
        self._individuals = dict.fromkeys(name for group in individuals.values() for name in group)
        self._parameters = parameters

    def variables(self) -> Iterable[str]:
        """Return the names of the model's variables in the present round."""
        if isinstance(self.model, Network):
            return [variable.name for variable in self.model if not variable.previous_of]
        return self.model.names()

    def pattern(self, text: str, binding: Binding) -> Pattern:
        """Parse a name or pattern. An exact name wins, unless `each` binds an argument."""
        bound = filled(text, binding)
        functor, arguments = parse_atom(bound)
        claimed = {*binding, *self._parameters}
        if bound in self.model and not any(free and name in claimed for name, free in arguments):
            return _literal(bound)
        # An individual's own name may hold a star.
        named = [each.name for each in arguments if each.name in self._individuals]
        starred = _STAR in text and not any(_STAR in name for name in named)
        if _PLACEHOLDER.search(bound) or starred or not arguments:
            return _template(bound.strip())
        return Pattern(functor, tuple(self._argument(each, binding) for each in arguments))

    def _argument(self, argument: Argument, binding: Binding) -> Argument:
        name, free = argument
        if free and name in binding:
            return Argument(binding[name], False)
        if not free or name in self._parameters:
            return argument
        if name in self._individuals:
            return Argument(name, False)
        # A mistyped individual must not quietly stand for all of them.
        doubtful = is_word(name) and name.lower() not in self._types
        if doubtful and any(name.lower() == n.lower() or n[0].isupper() for n in self._individuals):
            hint = suggest(name, self._individuals) or "; for all of them write a single letter"
            raise InputError(f"there is no individual {name!r}{hint}")
        return argument

    def matches(self, pattern: Pattern) -> dict[str, Binding]:
        """Return the variables that match, in declaration order. There must be one."""
        if not pattern.parameters:
            name = pattern.name({})
            if name not in self.model:
                name = self._respelled(name)
            return {name: {}}
        found = {name: self.match(pattern, name) for name in self._candidates(pattern)}
        matching = {name: binding for name, binding in found.items() if binding is not None}
        if not matching:
            braces = "{}" if pattern.functor else "{{{}}}"
            stars = dict.fromkeys(pattern.parameters, _STAR)
            text = pattern.name({**stars, **{n: braces.format(n) for n in _of_individuals(stars)}})
            near = suggest(text, self.model.names()) if isinstance(self.model, Network) else ""
            raise InputError(f"the pattern {text!r} matches no variable of the model{near}")
        return matching

    def match(self, pattern: Pattern, name: str) -> Binding | None:
        binding = pattern.match(name)
        if binding is None or pattern.functor is not None or not self._individuals:
            return binding
        if all(value in self._individuals for value in _of_individuals(binding).values()):
            return binding
        # With several parameters there may be another way to split the name.
        return pattern.match(name, self._individuals) if len(binding) > 1 else None

    def expand(self, entry: Entry, text: str, binding: Binding) -> list[str]:
        with entry.blamed():
            return list(self.matches(self.pattern(text, binding)))

    def _respelled(self, name: str) -> str:
        """Find a variable that the model spells with extra spaces, or raise the model's error."""
        if isinstance(self.model, Network) and name in self._by_spelling:
            return self._by_spelling[name]
        if "," in name and name.partition(",")[0].strip() in self.model:
            raise InputError(f"{name!r} is several variables; give each on its own")
        self.model.part([name])
        return name

    @cached_property
    def _by_spelling(self) -> dict[str, str]:
        return {normal_name(name): name for name in self.model.names()}

    def _candidates(self, pattern: Pattern) -> Iterable[str]:
        if isinstance(self.model, Network) or pattern.functor is None:
            return self.variables()
        domains = self.model.domains(pattern.functor)
        if len(domains) != len(pattern.arguments):
            raise InputError(
                f"{pattern.functor} is declared with {len(domains)} argument(s), "
                f"not {len(pattern.arguments)}"
            )
        choices = [
            domain if free else [name]
            for domain, (name, free) in zip(domains, pattern.arguments, strict=True)
        ]
        if prod(map(len, choices)) > limits.GROUND_VARIABLES:
            raise InputError(
                f"matches more than the limit of {limits.GROUND_VARIABLES:,} variables"
            )
        names = (ground_name(pattern.functor, values) for values in product(*choices))
        return (name for name in names if name in self.model)


@dataclass(frozen=True)
class PatternMatch:
    """An entry whose key is a pattern, as it applies to one variable."""

    pattern: Pattern
    entry: Entry
    binding: Binding


def rules_by_variable(
    table: Entry, names: Names, others: Collection[str] = ()
) -> dict[str, list[PatternMatch]]:
    """Return the entries of a table of patterns that apply to each variable.

    Patterns also match the names in `others`, which the model does not have.
    """
    rules: dict[str, list[PatternMatch]] = {}
    for key, entry in table.table().items():
        with entry.blamed():
            pattern = _literal(key) if key in others else names.pattern(key, {})
            tried = others if pattern.parameters else {pattern.name({})}.intersection(others)
            found = {name: b for name in tried if (b := names.match(pattern, name)) is not None}
            with suppress(InputError) if found else nullcontext():
                found |= names.matches(pattern)
            for name, binding in found.items():
                rules.setdefault(name, []).append(PatternMatch(pattern, entry, binding))
    return rules


def most_specific(rules: Sequence[PatternMatch], variable: str) -> PatternMatch:
    """Return the rule that is more specific than each of the others."""

    def beats(one: PatternMatch, other: PatternMatch) -> bool:
        if not one.pattern.parameters:
            return bool(other.pattern.parameters)
        return other.pattern.covers(one.pattern) and not one.pattern.covers(other.pattern)

    first, *rest = (rule for rule in rules if not any(beats(other, rule) for other in rules))
    if rest:
        raise rest[0].entry.error(
            f"also {first.entry.where} applies to {variable}, and neither is more specific; "
            f"remove one, or add an entry for {variable} itself"
        )
    return first
