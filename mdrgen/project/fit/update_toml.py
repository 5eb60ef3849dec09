"""A copy of a user's deployment file, comments and all, with what a fit adds to it."""

import tomllib
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

import tomlkit
from tomlkit.items import Item, Key, Table

from mdrgen.network.model.network import Network
from mdrgen.project.deployment.derived import declared_inputs
from mdrgen.project.deployment.patterns import Names, rules_by_variable
from mdrgen.project.deployment.sensors import SensorRules
from mdrgen.project.deployment.source import Source
from mdrgen.schemata.names import parse_atom, quote


def _has_headers(key: Key | None, item: Item) -> bool:
    """Say whether all tables in an item are written as [a.b], and none inline or by dotted keys."""
    if not isinstance(item, Table):
        return not isinstance(item, Mapping)
    return not (key and key.is_dotted()) and all(_has_headers(*pair) for pair in item.value.body)


class Amended:
    """Refers to no file but `model_file`, so that it can stand in another folder."""

    def __init__(self, source: Source, names: Names, model_file: str, labels: Set[str]) -> None:
        self._source, self._names, self._labels = source, names, labels
        self._document = tomlkit.parse(source.top.file_text)
        self._document["model"] = model_file
        if len(source.files) > 2:
            self._append("individuals", {k: [*v] for k, v in source.individuals.items()})
            relations = {
                name: {first: [*others] for first, others in relation.items()}
                for name, relation in source.relations.items()
            }
            self._append("relations", relations)
        parts = (pair for pair in self._document.body if pair[0] and pair[0].key == "sensors")
        if not all(_has_headers(*pair) for pair in parts):
            self._append("sensors", self._document.unwrap()["sensors"])
        table = source.top.get("sensors")
        inputs = [name for name in declared_inputs(table, names) if name not in names.model]
        matched: dict[str, set[str]] = {}
        for name, rules in rules_by_variable(table, names, inputs).items():
            for rule in rules:
                matched.setdefault(str(rule.entry.path[-1]), set()).add(name)
        self._keys = {frozenset(own): key for key, own in matched.items()}

    def _append(self, key: str, tables: Mapping[str, object]) -> None:
        """Move a key to the end, as tables with headers. tomlkit cannot add to any other form."""
        self._document.pop(key, None)
        self._document = tomlkit.parse(f"{self.text()}\n{tomlkit.dumps({key: tables})}")

    def text(self) -> str:
        return self._document.as_string()

    @cached_property
    def rules(self) -> SensorRules:
        """The [sensors] tables as they now stand. Errors point into the user's own file."""
        top = replace(self._source.top, value=tomllib.loads(self.text(), parse_float=Decimal))
        return SensorRules(top.get("sensors"), self._names, self._labels)

    def set(self, variables: Sequence[str], options: Mapping[str, str]) -> None:
        """Give just these variables some options, as TOML values: in one table, if that can be."""
        group = frozenset(variables)
        if group not in self._keys and (pattern := self._pattern(variables)):
            self._keys[group] = pattern
        groups = [group] if group in self._keys else [frozenset([name]) for name in variables]
        tables = self._document.setdefault("sensors", tomlkit.table(is_super_table=True))
        for own in groups:
            key = self._keys.setdefault(own, next(iter(own)))
            values = {option: tomlkit.value(value) for option, value in options.items()}
            if key in tables:
                tables[key].update(values)
            else:
                tables[key] = tomlkit.item(values).add(tomlkit.nl())
        # Where [sensors] tables lie apart, tomlkit edits a merged view that then goes stale.
        self._document = tomlkit.parse(self.text())
        vars(self).pop("rules", None)

    def _pattern(self, variables: Sequence[str]) -> str | None:
        """Return the pattern for all variables of a functor, if these are just those."""
        model, functor = self._names.model, parse_atom(variables[0])[0]
        if (
            isinstance(model, Network)
            or variables[0] not in model
            or variables[0] in model.kb.declarations
        ):
            return None
        count = len(model.kb.declarations[functor].types)
        parameters = ", ".join(f"X{index + 1}" for index in range(count)) if count > 1 else "X"
        text = f"{functor if functor.isidentifier() else quote(functor)}({parameters})"
        matched = self._names.matches(self._names.pattern(text, {}))
        return text if matched.keys() == set(variables) else None
