"""What a simulation found. `--json` prints these fields."""

from dataclasses import dataclass

from mdrgen.check.simulate.conditions import Conditions
from mdrgen.check.simulate.engine import Traffic
from mdrgen.program.evidence import Guarantee

ERROR_RATE, COST, WAKES, CHANGES = "error rate", "cost", "wakes", "changes of answer"
"""The names of the figures that are tested."""


@dataclass(frozen=True)
class Effort:
    """The mean for one mote in one round. A mote that sleeps spends nothing in that round."""

    reads: float
    """Sensors that are consulted, own and peers'."""

    messages: float
    """Peers whose readings are pushed or requested, as in the manifest's `expected_messages`."""

    steps: float
    cost: float


@dataclass(frozen=True)
class SituationResult:
    """How often a promise with a risk failed in one situation."""

    situation: str
    decisions: float
    """Under a bound, each decision counts by the situation's posterior probability."""

    failures: float


@dataclass(frozen=True)
class Figure:
    """One figure of the certificate, beside what the run showed. Delays are in rounds."""

    name: str
    state: str | None
    """The true state that it is about, if any."""

    observed: float | None
    """None if the run gave no occasion to see it."""

    certified: float | None
    count: float
    """How many rounds or spells the observation rests on."""


@dataclass(frozen=True)
class TableResult:
    """The decisions of the live agents that share one table."""

    agents: tuple[str, ...]
    promise: str
    guarantee: Guarantee
    decisions: int
    no_reading: int
    """Decisions that rightly ended in MDR_NO_READING: the table has no branch for that silence."""

    missing: int
    """Answers that took a branch for silence."""

    outside_promise: int
    """Answers that the promise would not allow. Above 0 only under a risk, or with no guarantee."""

    mean_error: float | None
    worst_error: float | None
    agreement: float | None
    """For a decision: the share of answers that are the reference's own, with no margin."""

    tested: bool
    """Whether the promise was tested. Rates are tested only where silence is as in the model."""

    situations: tuple[SituationResult, ...]
    figures: tuple[Figure, ...] = ()
    """Under `errors` or `accuracy`. A controller's are for each round, sleeping ones included."""

    rounds_needed: int | None = None
    """If the run was too short to test a controller's rates: how long it would have to be."""


@dataclass(frozen=True)
class Simulation:
    """A run in which no promise broke: a broken one is a `CheckError`."""

    conditions: Conditions
    agents: int
    decisions: int
    no_reading: int
    worst_error: float | None
    """The largest error of any agent with a bound."""

    policy: Effort
    everything: Effort
    """If each mote read all of its sensors, and sent them to all that can ask: no error."""

    traffic: Traffic
    tables: tuple[TableResult, ...]
