"""The sentences and figures about a mote, for the summary, the header and the report.

Each kind of evidence has its own class, so a measurement is never worded as a promise. The text
holds users' names, which the caller must escape.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from mdrgen.common.text import (
    SECONDS,
    YEAR_SECONDS,
    accuracy_text,
    counted,
    error_text,
    life_text,
    listing,
    mean_text,
    number_text,
    percent,
    percentage,
    rounded_down,
    rounds_text,
    significant,
)
from mdrgen.program.costs import full_cost, sampling_items
from mdrgen.program.evidence import (
    Certificate,
    EventFigures,
    Evidence,
    LongRun,
    Measured,
    Unmeasured,
)
from mdrgen.program.program import Program
from mdrgen.program.promise import MostLikely
from mdrgen.program.sensors import SensorSpec

_MOST_LISTED = 6
"""The most states or events that the sentences name. The manifest has them all."""


class Figure(NamedTuple):
    """A number with its label and a note, as in "Reads", "2.18", "of 4"."""

    label: str
    value: str
    note: str = ""


class Means(NamedTuple):
    """What a mote does in one decision or, if it has memory, in one round."""

    reads: float
    messages: float
    cost: float


@dataclass(frozen=True)
class Wording:
    """What can be said of any mote. One with neither a model nor a measurement gets only this."""

    program: Program
    evidence: Evidence

    @property
    def question(self) -> str:
        """What the mote answers: "the probability of Rain = true", or "the state of weather"."""
        program, promise = self.program, self.program.promise
        asked = [
            each.variable
            if each.state is None
            else f"{each.variable} = {program.states_of(each.variable)[each.state]}"
            for each in program.targets
        ]
        names = listing(asked, 4)
        if promise.answer == "index":
            return f"the {'most likely ' * isinstance(promise, MostLikely)}state of {names}"
        if promise.answer == "bits":
            return f"the alarm for {names}"
        if len(program.outputs) == 1:
            return f"the probability of {names}"
        return f"the {'joint ' * program.settings.joint}probabilities of {names}"

    @property
    def basis(self) -> str:
        """What a mean is taken over. A mote with memory sleeps through some rounds."""
        return "round" if self.program.remembers else "decision"

    @property
    def guarantee(self) -> str:
        """A word or two for a column."""
        return "NONE" if self.evidence.guarantee == "none" else self.evidence.guarantee

    @property
    def means(self) -> Means | None:
        return None

    @property
    def run(self) -> LongRun | None:
        return None

    def read_rate(self, sensor: int) -> float | None:
        """Return how often a sensor is read in one decision or round, if that is known."""
        return None

    def event(self, output: int) -> str:
        return self.program.event_name(self.program.outputs[output])

    def duration(self, rounds: float) -> str:
        return rounds_text(rounds, self.program.settings.period) if rounds else "0"

    def often(self, rate: float) -> str:
        """Word the share of rounds or decisions in which something happens."""
        return f"in {percent(rate)} of {self.basis}s"

    def false_alarms(self, rate: float) -> str:
        return self.often(rate)

    def statement(self) -> str:
        """Return what may be expected of the answers. Every output leads with this."""
        assert isinstance(self.evidence, Unmeasured)
        return f"UNGUARANTEED: nothing was measured for this mote, because {self.evidence.reason}."

    def conditions(self) -> list[str]:
        """Return how the statement was established, and what it takes for granted."""
        sentences = ["Run mdrgen replay on a labelled log to see how it does."]
        if not self.program.settings.classifies:
            sentences.insert(
                0,
                "The probability of a class is taken to be its share of the log's rows that had "
                "such readings, with one more row shared among all classes.",
            )
        return sentences

    def results(self) -> list[str]:
        """Return how often the answer is right, for each true state."""
        return []

    def timing(self) -> list[str]:
        """Return a controller's wakes, delays and false alarms."""
        if not (run := self.run):
            return []
        memory = f"has {run.states:,} states of memory" if run.states > 1 else "remembers nothing"
        sentences = [
            f"The mote {memory}. It wakes {self.often(run.wakes)}, and changes its answer "
            f"{self.often(run.changes)}."
        ]
        sentences += [
            f"{self._detection(event)} False alarms: {self.false_alarms(event.false_alarms)}."
            for event in run.events[:_MOST_LISTED]
        ]
        if len(run.events) > _MOST_LISTED:
            sentences.append("manifest.json has the figures of the other states.")
        return sentences

    def _detection(self, event: EventFigures) -> str:
        name = self.event(event.output)
        if event.mean_delay is None:
            return f"It never detects {name}."
        delays = f"after a mean delay of {self.duration(event.mean_delay)}"
        if not event.mean_delay:
            delays = "with no delay"
        elif event.p95_delay is not None:
            delays += f" (95th percentile {self.duration(event.p95_delay)})"
        return f"It detects {percent(event.detected)} of the spells of {name}, {delays}."

    def effort(self) -> list[str]:
        """Return what the mote reads and spends."""
        if not self.program.sensors_read:
            return ["The answer is always the same, and nothing is read."]
        if not (means := self.means):
            return []
        asks = f", asks for {means.messages:.3g} replies" if self.program.requests else ""
        basis = "round, sleeping rounds included," if self.program.remembers else "decision"
        return [
            f"On average a {basis} takes {means.reads:.3g} readings{asks} and costs "
            f"{significant(means.cost, 4):.12g}."
        ]

    def notes(self) -> list[str]:
        """Return what the summary says below the mote's row."""
        return [self.statement(), *self.conditions()]

    def spending(self, sensors: Sequence[SensorSpec], inputs: Sequence[SensorSpec]) -> list[Figure]:
        """Set the means against reading all the `sensors` in reach, which need these `inputs`."""
        program, means = self.program, self.means
        if not means:
            return []
        # A fit counts the inputs that it reads, and a certificate the sensors that it tests.
        readable = inputs if isinstance(self.evidence, Measured) else sensors
        figures = [Figure("Reads", mean_text(means.reads), f"of {len(readable)}")]
        if peers := len({spec.owner for spec in sensors} - {program.name}):
            # A peer whose sensors travel in several requests may be asked more than once.
            repeats = round(means.messages, 2) > peers
            note = f"to {counted(peers, 'peer')}" if repeats else f"of {peers}"
            figures.append(Figure("Messages", mean_text(means.messages), note))
        items = sampling_items(inputs, program.groups)
        most = program.settings.wake_cost + full_cost(items, program.name, program.radio_cost)
        return [*figures, Figure("Cost", mean_text(means.cost), f"of {most:g}")]

    def figures(self) -> list[Figure]:
        """Return the few numbers that say how good the answers are."""
        if not (run := self.run):
            return []
        alarms = sum(event.false_alarms for event in run.events)
        figures = [Figure("False alarms", self.false_alarms(alarms))]
        if delays := [event.mean_delay for event in run.events if event.mean_delay is not None]:
            label = "Mean delay" if len(run.events) == 1 else "Longest mean delay"
            figures.append(Figure(label, self.duration(max(delays)), "of detected events"))
        return [*figures, Figure("Wakes", self.often(run.wakes))]


@dataclass(frozen=True)
class ProvedWording(Wording):
    """For a mote with a certificate, whose figures all follow from its model."""

    evidence: Certificate
    cost_floor: float | None = None

    @property
    def guarantee(self) -> str:
        return "exact rates" if self.evidence.error_rates else super().guarantee

    @property
    def means(self) -> Means:
        proof = self.evidence
        return Means(proof.expected_reads, proof.expected_messages, proof.expected_cost)

    @property
    def run(self) -> LongRun | None:
        return self.evidence.long_run

    def read_rate(self, sensor: int) -> float:
        return self.evidence.read_rates[sensor] if sensor < self.program.readable else 0.0

    def often(self, rate: float, unit: str = "day") -> str:
        """A controller with a period gets "12 times a day" or, if rarer, "once in 3 days"."""
        if not (self.program.remembers and (period := self.program.settings.period)):
            return super().often(rate)
        count = rate * (YEAR_SECONDS if unit == "year" else SECONDS["d"]) / period
        if 0 < count < 1:
            return f"once in {life_text(period / rate / YEAR_SECONDS)}"
        return f"{number_text(count)} times a {unit}"

    def false_alarms(self, rate: float) -> str:
        return self.often(rate, "year") if rate else "none"

    def statement(self) -> str:
        settings, promise = self.program.settings, self.program.promise
        if self.evidence.guarantee == "none":
            return (
                f'UNGUARANTEED: this table comes from search = "{settings.search}", which keeps no '
                f"promise. It only aims at this: {promise.claim()}."
            )
        if not promise.per_reading:
            over = "the rounds of a long run" if self.run else "many decisions"
            return f"Promise, under the model and over {over}: {promise.claim()}."
        if self.evidence.guarantee == "always":
            return f"Promise, for every possible combination of readings: {promise.claim()}."
        return (
            f"Promise, with a RISK: {promise.claim()}, except with probability at most "
            f"{settings.risk:g} under the model, whatever the "
            f"{'right answer' if promise.decides else 'true state'} is."
        )

    def conditions(self) -> list[str]:
        proof, per_reading = self.evidence, self.program.promise.per_reading
        sentences = [] if proof.guarantee == "none" else [f"This was shown {proof.method}."]
        if proof.worst_error is not None and proof.guarantee in ("none", "always"):
            lead = "No error is above" if sentences else "Its measured worst error is"
            sentences.append(f"{lead} {error_text(proof.worst_error)}.")
        sentences += self._failures()
        if per_reading:
            sentences.append(
                "Reading every sensor means exact inference in the model, from what was known at "
                "build time and from each sensor in reach that gives a reading."
            )
        if (most := self.program.most_silent) is not None:
            sentences.append(
                f"The mote gives no answer once it has tried more than {counted(most, 'sensor')} "
                f"that gave no reading{'' if per_reading else ', and that counts as wrong'}."
            )
        return sentences

    def _failures(self) -> list[str]:
        if not (rates := self.evidence.failure_rates):
            return []
        return [f"The promise fails at most {percentage(max(rates))} of the time in any situation."]

    def results(self) -> list[str]:
        proof, rates = self.evidence, self.evidence.error_rates
        if proof.accuracy is None:
            return []
        highest = sorted(sorted(range(len(rates)), key=lambda state: -rates[state])[:_MOST_LISTED])
        listed = ", ".join(f"{percentage(rates[s])} when {self.event(s)}" for s in highest)
        sentences = [
            f"The answer is the true state in {accuracy_text(proof.accuracy)} of {self.basis}s. "
            f"Its {'highest ' * (len(highest) < len(rates))}error rates are {listed}."
        ]
        if (floor := self.cost_floor) and self.program.sensors_read:
            sentences.append(
                f"No table that keeps these limits costs less than {rounded_down(floor, 4):g}, "
                f"and this one costs {max(proof.expected_cost / floor - 1, 0):.1%} more than that."
            )
        return sentences

    def effort(self) -> list[str]:
        if (worst := self.evidence.worst_cost) is None or not self.program.sensors_read:
            return super().effort()
        return [*super().effort(), f"No decision costs more than {worst:.12g}."]

    def notes(self) -> list[str]:
        proof = self.evidence
        sentences = [self.statement()] if proof.guarantee == "none" else []
        sentences += self._failures() + [
            f"the alarm for {self.event(output)} has a detection rate of {rates.detection:.2%} "
            f"and a false-alarm rate of {rates.false_alarm:.2%}"
            for output, rates in enumerate(proof.alarm_rates)
        ]
        return [*sentences, *self.results(), *self.timing()]

    def figures(self) -> list[Figure]:
        proof, figures = self.evidence, []
        if proof.accuracy is not None:
            figures.append(Figure("Accuracy", accuracy_text(proof.accuracy), f"of {self.basis}s"))
            figures.append(Figure("Highest error rate", percentage(max(proof.error_rates))))
        if alarms := proof.alarm_rates:
            note = "for the worst alarm" if len(alarms) > 1 else ""
            detected, false = min(a.detection for a in alarms), max(a.false_alarm for a in alarms)
            figures.append(Figure("Detection rate", percent(detected), note))
            figures.append(Figure("False-alarm rate", percent(false), note))
        if proof.worst_error is not None:
            figures.append(Figure("Worst error", error_text(proof.worst_error)))
        return figures + super().figures()


@dataclass(frozen=True)
class MeasuredWording(Wording):
    """For a fitted mote. It gives counts with the length of log behind them, and no yearly rate."""

    evidence: Measured

    @property
    def means(self) -> Means:
        cost = self.program.measured_activity(self.evidence).cost
        return Means(sum(self.evidence.read_rates.values()), 0.0, cost)

    @property
    def run(self) -> LongRun | None:
        """Its events are all classes but the commonest."""
        if not (run := self.evidence.long_run):
            return None
        usual = max(self.evidence.classes, key=lambda each: each.rows).name
        events = (each for each in run.events if self.program.inferred_states[each.output] != usual)
        return replace(run, events=tuple(events))

    def length(self, rounds: int) -> str:
        """Return the length of some of the log: "60 days", or with no times, "1,200 rows"."""
        if not ((period := self.program.settings.period) and self.evidence.long_run):
            return counted(rounds, "row")
        days = rounds * period / SECONDS["d"]
        return f"{number_text(days)} days" if days > 1 else self.duration(rounds)

    def read_rate(self, sensor: int) -> float | None:
        return self.evidence.read_rates.get(self.program.sensors[sensor].variable)

    def false_alarms(self, rate: float) -> str:
        count = round(rate * self.evidence.rounds)
        return f"{f'{count:,}' if count else 'none'} in {self.length(self.evidence.rounds)}"

    def statement(self) -> str:
        accuracy = self.figures()[0]
        return f"Measured on a log: the balanced accuracy is {accuracy.value}, {accuracy.note}."

    def conditions(self) -> list[str]:
        measured, labelled = self.evidence, sum(each.rows for each in self.evidence.classes)
        return [
            f"That is the mean recall of the classes, on {self.length(measured.rounds)} that "
            f"guided no choice ({measured.method}). A later log from the same kind of place should "
            f"score above {measured_text(measured.range[0])} nine times in ten.",
            "Reads, cost and battery life come from replaying this mote on the whole log "
            f"({self.length(labelled)} with labels).",
        ]

    def results(self) -> list[str]:
        sentences = []
        for each in self.evidence.classes:
            name = f"{self.program.inferred[0]}={each.name}"
            counts = f"{counted(each.rows, 'row')} in {counted(each.spells, 'spell')}"
            sentences.append(
                f"{name} could not be validated, with only {counts}. Record more spells of it."
                if each.recall is None
                else f"{name} has a recall of {measured_text(each.recall)} ({counts} logged)."
            )
        return sentences

    def _detection(self, event: EventFigures) -> str:
        name = self.program.inferred_states[event.output]
        if any(each.name == name and each.recall is None for each in self.evidence.classes):
            return f"Whether it detects {self.event(event.output)} is not known."
        return super()._detection(event)

    def notes(self) -> list[str]:
        method, replay = self.conditions()
        return [self.statement(), method, *self.results(), *self.timing(), replay]

    def figures(self) -> list[Figure]:
        low, high = map(measured_text, self.evidence.range)
        accuracy = measured_text(self.evidence.balanced_accuracy)
        headline = Figure("Balanced accuracy", accuracy, f"in a range of {low} to {high}")
        return [headline, *super().figures()]


def measured_text(share: float) -> str:
    """Return a measured share to a tenth of a point, but 100.0% only if nothing was wrong."""
    return f"{min(share, 0.999) if share < 1 else share:.1%}"
