"""The records that mdrgen-build.json is made of. Users keep these files, so this is a contract.

Each record says which class it stores, and has that class's field names. To rename a field, keep
its key with `msgspec.field(name="old_key")`. A new field needs a default that means what a record
without it meant. `older` migrates the changes that neither can cover.
"""

from collections.abc import Callable
from decimal import Decimal
from typing import Literal, TypeVar

from msgspec import Struct, field

from mdrgen.backend.table import compiled, layout, table
from mdrgen.learn.read import options
from mdrgen.network.model import network
from mdrgen.network.problem import problem
from mdrgen.program import evidence, rules, sensors, settings, signals
from mdrgen.project.deployment import deployment

_Kind = TypeVar("_Kind", bound=type[Struct])

RECORDS: dict[type, type[Struct]] = {}
"""The record of each class that is stored."""


def _stores(kind: type) -> Callable[[_Kind], _Kind]:
    def register(record: _Kind) -> _Kind:
        RECORDS[kind] = record
        return record

    return register


class Array(Struct, frozen=True):
    shape: tuple[int, ...]
    data: bytes
    """Little-endian doubles."""


@_stores(network.Count)
class Count(Struct, frozen=True):
    at_least: int
    matching: tuple[tuple[int, ...], ...]


class Variable(Struct, frozen=True):
    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: int | Count
    """A number is an index into `Build.arrays`."""

    previous_of: str | None = None


@_stores(sensors.Conversion)
class Conversion(Struct):
    thresholds: tuple[int, ...]
    states: tuple[int, ...]
    scale: Decimal
    valid: tuple[int, int] | None
    missing: tuple[int, ...] = ()


@_stores(signals.Signal)
class Signal(Struct):
    kind: str
    inputs: tuple[str, ...]
    rounds: int


@_stores(sensors.SensorSpec)
class SensorSpec(Struct):
    variable: str
    owner: str
    column: str
    cost: float
    failure: float
    conversion: Conversion | None
    signal: Signal | None = None
    groups: tuple[str, ...] = ()
    states: tuple[str, ...] = ()


@_stores(settings.Target)
class Target(Struct):
    variable: str
    state: int | None


@_stores(settings.Settings)
class Settings(Struct):
    bound: float
    alarm: float | None
    most_likely: bool
    margin: float
    risk: float | None
    bits: int
    minimize: Literal["cost", "flash", "leaves"] | None
    flash: int | None
    search: Literal["paper", "random"] | None
    joint: bool
    most_silent: int | None = None
    errors: float | tuple[tuple[str, float], ...] | None = None
    accuracy: float | None = None
    period: float | None = None
    wake_cost: float = 0.0
    change_cost: float = 0.0
    longest_sleep: int = 1
    classifies: bool = False


@_stores(evidence.EventFigures)
class EventFigures(Struct):
    output: int
    false_alarms: float
    detected: float
    mean_delay: float | None
    p95_delay: int | None


@_stores(evidence.LongRun)
class LongRun(Struct):
    states: int
    wakes: float
    changes: float
    events: tuple[EventFigures, ...]


@_stores(evidence.MeasuredClass)
class MeasuredClass(Struct):
    name: str
    rows: int
    spells: int
    recall: float | None


@_stores(evidence.Measured)
class Measured(Struct, tag=True):
    balanced_accuracy: float
    range: tuple[float, float]
    classes: tuple[MeasuredClass, ...]
    method: str
    rounds: int
    read_rates: dict[str, float]
    long_run: LongRun | None
    checksum: str
    unanswered: float = 0.0


@_stores(evidence.Unmeasured)
class Unmeasured(Struct, tag=True):
    reason: str


@_stores(rules.Rule)
class Rule(Struct):
    sensor: int | None
    branches: tuple[int, ...]
    silent: int | None
    answer: int
    sleep: int
    next: int
    rows: tuple[int, ...] = ()


@_stores(settings.Battery)
class Battery(Struct):
    unit: Literal["C", "J"]
    capacity: float
    cost_unit: float
    sleep_current: float
    listen_current: float
    listen_cost: float
    self_discharge: float


@_stores(settings.Agent)
class Agent(Struct):
    name: str
    targets: tuple[Target, ...]
    sensors: tuple[str, ...]
    peers: tuple[str, ...] | None
    settings: Settings
    rules: tuple[Rule, ...] = ()
    node: int | None = None
    battery: Battery | None = None
    measured: Measured | None = None


@_stores(settings.Radio)
class Radio(Struct):
    cost: float
    loss: float
    guard_ms: int = 5
    patience_ms: int = 40
    split: bool = True


@_stores(options.LogOptions)
class LogOptions(Struct, frozen=True):
    time: str | None = None
    hold_out_by: str | None = None
    time_unit: str | None = None
    period: str | None = None
    encoding: str | None = None
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    blank: tuple[str, ...] = ()


@_stores(deployment.Deployment)
class Deployment(Struct):
    model_name: str
    network: int
    given: dict[str, int]
    sensors: dict[str, SensorSpec]
    agents: tuple[Agent, ...]
    radio: Radio
    labels: dict[str, SensorSpec] = {}
    notes: tuple[str, ...] = ()
    time_column: str | None = None
    inputs: dict[str, SensorSpec] = {}
    groups: dict[str, float] = {}
    retired_nodes: tuple[int, ...] = ()
    log_options: LogOptions = LogOptions()


@_stores(problem.Sensor)
class Sensor(Struct):
    variable: str
    cost: float
    failure: float
    peer: int | None
    shared: tuple[int, ...] = ()


@_stores(problem.Peer)
class Peer(Struct):
    name: str
    cost: float
    loss: float


@_stores(problem.SharedCost)
class SharedCost(Struct):
    name: str
    cost: float


@_stores(problem.Problem)
class Problem(Struct):
    network: int
    given: dict[str, int]
    targets: tuple[Target, ...]
    sensors: tuple[Sensor, ...]
    peers: tuple[Peer, ...]
    settings: Settings
    trimmed: bool = False
    shared_costs: tuple[SharedCost, ...] = ()
    standing_cost: float = 0.0
    rules: tuple[Rule, ...] = ()
    inputs: tuple[tuple[int, ...], ...] = ()


@_stores(layout.Leaves)
class Leaves(Struct):
    answers: int
    impossible: bool
    values: int
    value_bytes: int
    whole: int
    bias: int


@_stores(layout.Tags)
class Tags(Struct):
    silence: Literal["never", "always", "tagged"]
    top_state: int
    states_vary: bool
    has_sensor: bool


@_stores(layout.Score)
class Score(Struct):
    start: int
    bin_shift: int
    first_bin: int


@_stores(layout.Layout)
class Layout(Struct):
    lookup: str
    leaves: Leaves
    tags: Tags
    root: int
    first_leaf: int
    cells: int
    edge_bits: int
    shift: int
    groups: int
    entry_bytes: int
    tag_bytes: int
    sensor_bits: int = 0
    score: Score | None = None


@_stores(table.Table)
class Table(Struct):
    data: bytes
    layout: Layout
    nodes: int


@_stores(evidence.AlarmRates)
class AlarmRates(Struct):
    detection: float
    false_alarm: float


@_stores(evidence.Certificate)
class Certificate(Struct):
    guarantee: Literal["always", "risk-exact", "risk-sampled", "none"]
    method: str
    worst_error: float | None
    leaves: int
    expected_reads: float
    expected_messages: float
    expected_cost: float
    read_rates: tuple[float, ...]
    ask_rates: tuple[float, ...]
    alarm_rates: tuple[AlarmRates, ...] = ()
    failure_rates: tuple[float, ...] = ()
    shared_rates: tuple[float, ...] = ()
    worst_cost: float | None = None
    error_rates: tuple[float, ...] = ()
    accuracy: float | None = None
    long_run: LongRun | None = None


@_stores(compiled.Solution)
class Solution(Struct):
    table: Table
    evidence: Certificate | None = field(name="certificate")
    optimal: bool
    strategy: str = ""
    cost_floor: float | None = None
    requests: tuple[tuple[int, ...], ...] = ()


class Mote(Struct):
    problem: Problem | None
    solution: int
    """An index into `Build.solutions`."""

    evidence: Measured | Unmeasured | None = None
    """For a mote with no model, and so no problem and no certificate."""


class Build(Struct):
    """What agents share is stored once, and found by its index."""

    arrays: list[Array]
    variables: list[Variable]
    networks: list[tuple[int, ...]]
    """Each is a list of variables. A field called `network` is an index into these."""

    deployment: Deployment
    solutions: list[Solution]
    motes: list[Mote | None]
    """For each of the deployment's agents; None for one that only serves readings."""
