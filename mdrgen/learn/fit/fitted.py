"""What a fit found: the files to write, and what to tell the user about them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from mdrgen.common.text import significant
from mdrgen.program.evidence import Measured
from mdrgen.program.signals import Signal

DEPLOYMENT_FILE = "mdrgen.toml"


@dataclass(frozen=True)
class FittedSensor:
    """A sensor that was chosen, or that got thresholds or a failure rate."""

    name: str
    states: tuple[str, ...]
    """From low values to high, where there are thresholds."""

    thresholds: tuple[str, ...] = ()
    """Plain decimals, in the log's units."""

    scale: str | None = None
    failure: float = 0.0
    cost: float = 1.0
    missing: tuple[float, ...] = ()
    """Values that stand for no reading."""

    signal: Signal | None = None
    """How it is derived from other sensors, which then have the scale, failure and cost."""


@dataclass(frozen=True)
class FittedClass:
    name: str
    rows: int
    spells: int
    recall: float | None
    """The share of its held-out rows that got it as the answer. One spell cannot give that."""

    sleep: int | None = None
    """With time: rounds to the next wake, when this is the answer and the readings agree."""

    recheck: int | None = None
    """The same when they disagree."""

    patience: int | None = None
    """How many wakes in a row must disagree before the answer changes."""


@dataclass(frozen=True)
class FittedDesign:
    """One point of accuracy against cost."""

    accuracy: float
    """Its score in the choice, which is for comparing designs and too high as a forecast."""

    cost: float
    """The mean for a row of the log."""

    columns: tuple[str, ...]
    splits: int
    derived: bool
    longest_sleep: int
    chosen: bool


@dataclass(frozen=True)
class Validation:
    """How the fit does on rows that guided no choice."""

    accuracy: float
    """The share of rows that get the right answer."""

    majority: float
    """The same for always answering the commonest label."""

    classes: tuple[FittedClass, ...]
    expected_cost: float
    """The mean for a row of the log."""

    measured: Measured

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the classes' recalls that is to be expected on new rows."""
        return self.measured.balanced_accuracy

    @property
    def range(self) -> tuple[float, float]:
        return self.measured.range

    @property
    def method(self) -> str:
        return self.measured.method


@dataclass(frozen=True)
class FittedTable:
    """One schema, or one variable of a plain network."""

    head: str
    variables: int
    """How many ground variables share it and were counted."""

    cases: int
    """How often one of them was logged with all of its parents."""

    learned: bool
    """Otherwise the model's own numbers were kept."""


@dataclass(frozen=True)
class Fit:
    files: Mapping[str, str]
    """Text by file name: any model, then the deployment."""

    rows: int
    structure: str
    sensors: tuple[FittedSensor, ...]
    notes: tuple[str, ...]
    """What was left out or assumed."""

    validation: Validation | None = None
    """Only where the structure was chosen."""

    tables: tuple[FittedTable, ...] = ()
    """Only where the structure was given."""

    designs: tuple[FittedDesign, ...] = ()
    """By cost. Only where the structure was chosen."""

    period: float | None = None
    """The length of a round in seconds, if the log's times were used."""


@dataclass
class Earlier:
    """What a refit keeps, since firmware depends on it. Each mapping is by column."""

    scales: dict[str, Decimal] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    states: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    wake_cost: float = 0.0
    agents: dict[str, str] = field(default_factory=dict)
    """The name of the agent that inferred each variable."""

    def scale(self, name: str, suited: Decimal, notes: list[str]) -> Decimal:
        """Return a sensor's earlier scale, or the one that suits the log if it had none."""
        kept = self.scales.get(name, suited)
        if kept < suited:
            notes.append(
                f"kept scale {kept:f} for {name!r}, which firmware may rely on; scale {suited:f} "
                "would keep more decimals, and a fit into a new folder chooses that"
            )
        return kept


def failure_rate(missing: int, rows: int) -> float:
    """Return a share of missing readings to two digits, and below 1."""
    return min(significant(missing / rows, 2), 0.99)
