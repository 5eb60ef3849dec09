"""What an agent promises about its answers: one class for each kind of promise.

A class says what an answer looks like and how the promise reads. Which answers keep it is
written twice on purpose, for the search and for the certifier, so that each checks the other.

To add a promise, write its class, give `Settings` its fields, and list it in `PROMISES`.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from mdrgen.common.arrays import Bools, Floats, Ints
from mdrgen.common.text import significant

TIE = 1e-9
"""References this close are equal: an alarm is set, and any tied state is most likely."""

StateLimits = tuple[tuple[str, float], ...]
"""Each state's name, with the limit on its error rate."""


@dataclass(frozen=True)
class Promise(ABC):
    """Every promise answers with a code from 0 to `scale` for each of the problem's outputs."""

    keys: ClassVar[tuple[str, ...]]
    """The settings that ask for this promise. They replace those of an inherited promise."""

    answer: ClassVar[Literal["probabilities", "bits", "index"]]
    """What C returns: `result.p[]`, or `result.decision` as a bit for each output or an index."""

    tolerance_key: ClassVar[str]
    """The setting that loosens the promise, which advice and sweeps vary."""

    per_reading: ClassVar[bool] = True
    """Whether one answer can be judged right or wrong from the reference for its readings."""

    risk: float | None = field(default=None, kw_only=True)
    """How often the promise may fail in each situation. None means never."""

    @classmethod
    @abstractmethod
    def of(cls, settings: Any) -> "Promise | None":
        """Return the promise that some `Settings` ask for, or None if it is not of this class."""

    @property
    def kind(self) -> str:
        return self.keys[0]

    @property
    def decides(self) -> bool:
        """Whether the answer is `result.decision`."""
        return self.answer != "probabilities"

    @property
    def scale(self) -> int:
        """The code that stands for certainty."""
        return 1

    @property
    def tolerance(self) -> float:
        """The value of the setting `tolerance_key`."""
        return float(getattr(self, self.tolerance_key))

    @abstractmethod
    def highest_answer(self, outputs: int) -> int:
        """Return the most that a number in an answer can be."""

    @abstractmethod
    def codes(self, answers: Ints, outputs: int) -> Ints:
        """Unpack rows of answers, as C returns them, into (rows, outputs) of codes."""

    @abstractmethod
    def pack(self, codes: Sequence[int]) -> tuple[int, ...]:
        """Return the answer that has these codes: the inverse of `codes`."""

    def ideal(self, posterior: Floats) -> Floats:
        """Return the unrounded codes that suit a posterior best."""
        return posterior * self.scale

    def decided(self, posterior: Floats) -> Bools:
        """Return (rows, outputs): what the reference decides. Of tied states it takes the first."""
        first = (posterior >= posterior.max(axis=1, keepdims=True) - TIE).argmax(axis=1)
        return first[:, None] == np.arange(posterior.shape[1])

    @abstractmethod
    def stated(self) -> dict[str, Any]:
        """Return the settings that state the promise, as the manifest gives them."""

    @abstractmethod
    def claim(self) -> str:
        """Return the promise as a clause, in words that need no knowledge of the C."""

    @abstractmethod
    def describe(self, answer: Sequence[int], events: Sequence[str]) -> str:
        """Return an answer in words for a message, given the name of each output."""

    def __str__(self) -> str:
        """Return a few words, such as "alarm 0.8, margin 0.02"."""
        return ", ".join(
            key.replace("_", " ") if value is True else f"{key} {value:g}"
            for key, value in self.stated().items()
            if value
        )


@dataclass(frozen=True)
class Bound(Promise):
    """Each output's probability is answered to within `bound` of the reference."""

    bound: float = 0.05
    bits: int = 8

    keys = ("bound",)
    answer = "probabilities"
    tolerance_key = "bound"

    @classmethod
    def of(cls, settings: Any) -> "Bound":
        return cls(settings.bound, settings.bits, risk=settings.risk)

    @property
    def scale(self) -> int:
        return (1 << self.bits) - 1

    def highest_answer(self, outputs: int) -> int:
        return self.scale

    def codes(self, answers: Ints, outputs: int) -> Ints:
        return answers

    def pack(self, codes: Sequence[int]) -> tuple[int, ...]:
        return tuple(codes)

    def stated(self) -> dict[str, Any]:
        return {"bound": self.bound, "risk": self.risk}

    def claim(self) -> str:
        return f"each probability is within {self.bound:g} of what reading every sensor would give"

    def describe(self, answer: Sequence[int], events: Sequence[str]) -> str:
        return f"{describe_chances(np.array(answer) / self.scale, events)} (p = {list(answer)})"


@dataclass(frozen=True)
class Alarm(Promise):
    """Each output's bit is set when its reference is at least `threshold`."""

    threshold: float
    margin: float = 0.0
    """Either answer is allowed for a reference this near the threshold."""

    keys = ("alarm",)
    answer = "bits"
    tolerance_key = "margin"

    @classmethod
    def of(cls, settings: Any) -> "Alarm | None":
        if settings.alarm is None:
            return None
        return cls(settings.alarm, settings.margin, risk=settings.risk)

    def highest_answer(self, outputs: int) -> int:
        return (1 << outputs) - 1

    def codes(self, answers: Ints, outputs: int) -> Ints:
        return answers[:, :1].astype(np.int64) >> np.arange(outputs) & 1

    def pack(self, codes: Sequence[int]) -> tuple[int, ...]:
        return (sum(bit << output for output, bit in enumerate(codes)),)

    def ideal(self, posterior: Floats) -> Floats:
        return (posterior >= self.threshold).astype(float)

    def decided(self, posterior: Floats) -> Bools:
        return posterior >= self.threshold - TIE

    def stated(self) -> dict[str, Any]:
        return {"alarm": self.threshold, "margin": self.margin, "risk": self.risk}

    def claim(self) -> str:
        claim = (
            "an alarm is raised exactly when reading every sensor would give its event a "
            f"probability of at least {self.threshold:g}"
        )
        return _with_margin(claim, self.margin, "the threshold")

    def describe(self, answer: Sequence[int], events: Sequence[str]) -> str:
        raised = [event for bit, event in enumerate(events) if answer[0] >> bit & 1]
        return f"alarm for {', '.join(raised) or 'nothing'} (decision = {answer[0]})"


@dataclass(frozen=True)
class OneState(Promise):
    """A promise whose answer is the index of one state of a whole variable."""

    answer = "index"

    def highest_answer(self, outputs: int) -> int:
        return outputs - 1

    def codes(self, answers: Ints, outputs: int) -> Ints:
        return (answers[:, :1] == np.arange(outputs)).astype(np.int64)

    def pack(self, codes: Sequence[int]) -> tuple[int, ...]:
        return (list(codes).index(1),)

    def describe(self, answer: Sequence[int], events: Sequence[str]) -> str:
        event = events[answer[0]] if answer[0] < len(events) else "no state"
        return f"{event} (decision = {answer[0]})"


@dataclass(frozen=True)
class MostLikely(OneState):
    """The answer is the state with the highest reference."""

    margin: float = 0.0
    """Any state whose reference is this near the highest is allowed."""

    keys = ("most_likely",)
    tolerance_key = "margin"

    @classmethod
    def of(cls, settings: Any) -> "MostLikely | None":
        return cls(settings.margin, risk=settings.risk) if settings.most_likely else None

    def stated(self) -> dict[str, Any]:
        return {"most_likely": True, "margin": self.margin, "risk": self.risk}

    def claim(self) -> str:
        claim = "the answer is the state that reading every sensor would make most likely"
        return _with_margin(claim, self.margin, "the best")


@dataclass(frozen=True)
class ErrorLimits(OneState):
    """The answer is compared with the true state, and may be wrong only so often under the model.

    A decision that ends with no answer counts as wrong.
    """

    errors: float | StateLimits | None = None
    """The most often that the answer may be wrong when a state is true."""

    accuracy: float | None = None
    """The least often that the answer must be right, over all states."""

    keys = ("errors", "accuracy")
    tolerance_key = "errors"
    per_reading = False

    @classmethod
    def of(cls, settings: Any) -> "ErrorLimits | None":
        if settings.errors is None and settings.accuracy is None:
            return None
        return cls(settings.errors, settings.accuracy)

    def state_limits(self, states: Sequence[str]) -> Floats:
        """Return the limit on each state's error rate, which is 1 where there is none."""
        if isinstance(self.errors, tuple):
            return np.array([dict(self.errors)[state] for state in states])
        return np.full(len(states), self.errors or 1.0)

    def rows(self, states: Sequence[str], prior: Floats) -> Floats:
        """Return (limits, states) of weights. The promise holds if `rows @ error_rates <= 1`.

        Allow for rounding by comparing with `1 + TIE`.
        """
        limits = self.state_limits(states)
        rows = np.diag(1 / limits)[(limits < 1) & (prior > 0)]
        return rows if self.accuracy is None else np.vstack([rows, prior / (1 - self.accuracy)])

    def scaled(self, factor: float) -> "ErrorLimits":
        """Return the limits that allow `factor` times as many wrong answers of each kind.

        A state that has no limit keeps none, and the other limits stop at 0.999.
        """

        def times(limit: float) -> float:
            return limit if limit == 1 else min(significant(limit * factor, 10), 0.999)

        errors, accuracy = self.errors, self.accuracy
        if isinstance(errors, tuple):
            errors = tuple((state, times(limit)) for state, limit in errors)
        elif errors:
            errors = times(errors)
        return ErrorLimits(errors, accuracy and round(1 - times(1 - accuracy), 14))

    def stated(self) -> dict[str, Any]:
        errors = dict(self.errors) if isinstance(self.errors, tuple) else self.errors
        return {"errors": errors, "accuracy": self.accuracy}

    def claim(self) -> str:
        claims = []
        if isinstance(self.errors, tuple):
            limits = (f"{100 * limit:.10g}% when it is {state}" for state, limit in self.errors)
            claims.append(f"the error rate, by true state, is at most {', '.join(limits)}")
        elif self.errors:
            claims.append(f"the error rate is at most {100 * self.errors:.10g}% in each true state")
        if self.accuracy:
            claims.append(f"the answer is right at least {100 * self.accuracy:.10g}% of the time")
        return ", and ".join(claims)

    def __str__(self) -> str:
        parts = []
        if isinstance(self.errors, tuple):
            shown = [f"{state}={limit:g}" for state, limit in self.errors]
            parts.append(f"errors {' '.join(shown) if len(shown) <= 4 else 'by state'}")
        elif self.errors:
            parts.append(f"errors {self.errors:g}")
        if self.accuracy:
            parts.append(f"accuracy {self.accuracy:.10g}")
        return ", ".join(parts)


@dataclass(frozen=True)
class Classes(OneState):
    """The answer is a class, by rules that no model stands behind. Nothing is promised."""

    keys = ("classifies",)
    tolerance_key = ""
    per_reading = False

    @classmethod
    def of(cls, settings: Any) -> "Classes | None":
        return cls() if settings.classifies else None

    def stated(self) -> dict[str, Any]:
        return {}

    def claim(self) -> str:
        return "the answer is a class"

    def __str__(self) -> str:
        return "a class"


PROMISES: tuple[type[Promise], ...] = (Classes, ErrorLimits, Alarm, MostLikely, Bound)
"""An agent has the first that its settings ask for. `Bound` is last because it is the default."""


def describe_chances(chances: Floats, events: Sequence[str], most: int = 12) -> str:
    """Return "P(a) = 0.2500, ..." for the likeliest events, in their own order."""
    shown = sorted(np.argsort(-chances, kind="stable")[:most])
    text = ", ".join(f"P({events[index]}) = {chances[index]:.4f}" for index in shown)
    return f"{text}, ..." if len(shown) < len(events) else text


def _with_margin(claim: str, margin: float, boundary: str) -> str:
    return f"{claim} (or either way within {margin:g} of {boundary})" if margin else claim
