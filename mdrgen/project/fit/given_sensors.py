"""The [sensors] tables of a given deployment: completing them, and reading a log through them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.state_names import low_to_high
from mdrgen.learn.fit.fitted import Earlier, FittedSensor, failure_rate
from mdrgen.learn.raw import choose_scale, to_raw, to_states
from mdrgen.learn.read.header import listed
from mdrgen.learn.read.log import Log
from mdrgen.program.sensors import SILENT
from mdrgen.program.signals import NO_VALUE
from mdrgen.project.deployment.states import states_in_c
from mdrgen.project.fit.shared_tables import with_combinations
from mdrgen.project.fit.thresholds import choose_thresholds, lacks_thresholds, valid_values
from mdrgen.project.fit.update_toml import Amended
from mdrgen.schemata.grounding import Structure
from mdrgen.schemata.names import parse_atom


@dataclass(eq=False)
class SensorFitter:
    """Writes what it chooses into `amended`, and its remarks into `notes`."""

    log: Log
    fresh: Bools
    structure: Structure
    schemata: bool
    amended: Amended
    earlier: Earlier
    notes: list[str]

    def __post_init__(self) -> None:
        self._changed: dict[str, None] = {}

    def _kinds(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Group the variables that are one sensor of many individuals."""
        kinds: dict[str, list[str]] = {}
        for name in names:
            kinds.setdefault(parse_atom(name)[0] if self.schemata else name, []).append(name)
        return kinds

    def _set(self, names: Sequence[str], key: str, value: str) -> None:
        """Give a key to those that have none."""
        if lacking := [name for name in names if key not in self.amended.rules.options(name)]:
            self.amended.set(lacking, {key: value})
            self._changed |= dict.fromkeys(lacking)

    def _values(self, names: Iterable[str]) -> dict[str, Floats]:
        rules = self.amended.rules
        return {
            column: valid_values(self.log.numbers(column), rules.options(name))
            for name in names
            if (column := rules.column(name)) in self.log
        }

    def states(
        self, logged: Sequence[str], sensors: Sequence[str], given: Mapping[str, Ints]
    ) -> dict[str, Ints]:
        """Return each logged variable's states, choosing any scale or thresholds that it lacks."""
        network, rules = self.structure.network, self.amended.rules
        signals = {name: signal for name in logged if (signal := rules.signal(name))}
        unconverted = self._kinds(
            name
            for name in sensors
            if name not in signals
            and lacks_thresholds(self.log, rules.column(name), network[name], rules.options(name))
        )
        plain = self._kinds(dict.fromkeys(n for n in (*sensors, *logged) if n not in signals))
        waiting = {
            kind: [name for name in plain[kind] if "thresholds" not in rules.options(name)]
            for kind in unconverted
        }
        unread = {name for group in waiting.values() for name in group}
        for signal in signals.values():  # The inputs of a difference need one scale.
            self._scale(signal.inputs)
        for group in plain.values():
            self._scale([n for n in group if n in unread or "thresholds" in rules.options(n)])
        states = {**given, **{name: self._read(name) for name in logged if name not in unread}}
        known = with_combinations(network, states, len(self.log))
        for group in waiting.values():
            self._thresholds(group, known)
        return states | {name: self._read(name) for name in logged if name in unread}

    def _scale(self, group: Sequence[str]) -> None:
        """Give measured sensors a scale that keeps the decimals, and the log's markers for gaps."""
        if not (values := self._values(group)):
            return
        options = [self.amended.rules.options(name) for name in group]
        stated = [own["scale"].decimal() for own in options if "scale" in own]
        if len(stated) < len(group):
            first = next((name for name in group if name in self.earlier.scales), group[0])
            suited = stated[0] if stated else choose_scale(self.log, values)
            scale = self.earlier.scale(first, suited, self.notes)
            for own in (own for own in options if "thresholds" in own):
                while any(item.decimal() * scale % 1 for item in own["thresholds"].items()):
                    scale *= 10
            self._set(group, "scale", f"{scale:f}")
        if markers := sorted({marker for column in values for marker in self.log.markers(column)}):
            self._set(group, "missing", f"[{', '.join(f'{each:.15g}' for each in markers)}]")

    def _thresholds(self, group: Sequence[str], known: Mapping[str, Ints]) -> None:
        rules, states = self.amended.rules, self.structure.network[group[0]].states
        columns = {name: rules.column(name) for name in group if rules.column(name) in self.log}
        options = rules.options(next(iter(columns)))
        scale = options["scale"].decimal()
        thresholds = choose_thresholds(self.log, self.structure, known, columns, options, scale)
        self._set(group, "thresholds", f"[{', '.join(thresholds)}]")
        if (ascending := low_to_high(states)) and ascending != states:
            self._set(group, "states", json.dumps(ascending, ensure_ascii=False))

    def _read(self, name: str) -> Ints:
        """Return a variable's states in the model's own order."""
        variable = self.structure.network[name]
        specs, inputs = self.amended.rules.specs({name: ""}, self.structure.network)
        spec, in_c = specs[name], states_in_c(variable)
        if spec.conversion is None:
            return self.log.states(spec.column, variable.states).astype(np.int16)
        order = tuple(variable.states.index(in_c[state]) for state in spec.conversion.states)
        conversion = replace(spec.conversion, states=order)
        if spec.signal is None:
            return to_states(self.log.numbers(spec.column), conversion).astype(np.int16)
        columns = []
        for source in (inputs[each] for each in spec.signal.inputs):
            assert source.conversion
            values = self.log.numbers(source.column)
            silent = to_states(values, source.conversion) == SILENT
            columns.append(np.where(silent, NO_VALUE, to_raw(values, source.conversion.scale)))
        return conversion.states_of(spec.signal.values(columns, self.fresh)).astype(np.int16)

    def set_failures(self, sensors: Sequence[str], states: Mapping[str, Ints]) -> None:
        """Give each kind of sensor with gaps a failure rate, unless the deployment has one."""
        rules = self.amended.rules
        rows = {
            name: len(self.log) if rules.signal(name) else self.log.rows_with(rules.column(name))
            for name in sensors
            if name in states
        }
        gaps = {name: own and own - int(np.sum(states[name] >= 0)) for name, own in rows.items()}
        stated = {name: rules.options(name).get("failure") for name in sensors}
        for group in self._kinds(name for name in sensors if not stated[name]).values():
            if missing := sum(gaps.get(name, 0) for name in group):
                total = sum(rows.get(name, 0) for name in group)
                self._set(group, "failure", str(failure_rate(missing, total)))
        if sure := [n for n, entry in stated.items() if entry and not entry.value and gaps.get(n)]:
            self.notes.append(
                f"the log has gaps in {listed(sure)}, whose `failure` is written as 0"
            )

    def summary(self) -> tuple[FittedSensor, ...]:
        """Return each kind of sensor that was given something, as the deployment now has it."""
        network, rules, found = self.structure.network, self.amended.rules, []
        for kind, (name, *_) in self._kinds(n for n in self._changed if n in network).items():
            spec, options = rules.specs({name: ""}, network)[0][name], rules.options(name)
            items = options["thresholds"].items() if "thresholds" in options else []
            thresholds = tuple(f"{item.decimal():f}" for item in items)
            scale = f"{spec.conversion.scale:f}" if spec.conversion else None
            fitted = FittedSensor(kind, network[name].states, thresholds, scale)
            found.append(replace(fitted, failure=spec.failure, cost=spec.cost, signal=spec.signal))
        return tuple(found)
