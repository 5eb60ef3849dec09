"""What a mote reads and what it answers, which fixes the form of its table and of its C calls."""

from abc import ABC, abstractmethod
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

from mdrgen.program.promise import Promise
from mdrgen.program.settings import Settings, Target

Output = tuple[tuple[str, int], ...]
"""An event that is answered for: (variable, state) pairs, more than one only under `joint`."""


class Signature(ABC):
    """A `Program` has one. So has the search's problem, before there is any program for it."""

    targets: tuple[Target, ...]
    settings: Settings

    if TYPE_CHECKING:  # A subclass gives each of these as a field or as a property.

        @property
        def arities(self) -> tuple[int, ...]:
            """How many states each sensor that the table may read has."""

        @property
        def remembers(self) -> bool:
            """Whether the mote is a controller: its table also reads and writes a memory."""

        @property
        def most_silent(self) -> int | None:
            """A decision that meets more silent sensors than this ends with no answer."""

    @abstractmethod
    def states_of(self, variable: str) -> tuple[str, ...]:
        """Return the names of an inferred variable's states, in the order that C uses."""

    @property
    def promise(self) -> Promise:
        return self.settings.promise

    @property
    def inferred(self) -> list[str]:
        """The targets' variables, each once."""
        return list(dict.fromkeys(target.variable for target in self.targets))

    @property
    def inferred_states(self) -> tuple[str, ...]:
        """The names of the outputs, for an agent that infers one whole variable."""
        return self.states_of(self.targets[0].variable)

    @cached_property
    def _output_groups(self) -> list[tuple[list[Output], bool]]:
        events = [
            [
                (target.variable, state)
                for state in range(len(self.states_of(target.variable)))
                if target.state in (None, state)
            ]
            for target in self.targets
        ]
        if self.settings.joint:
            whole = all(target.state is None for target in self.targets)
            return [(list(product(*events)), whole)]
        return [
            ([(event,) for event in group], target.state is None)
            for group, target in zip(events, self.targets, strict=True)
        ]

    @cached_property
    def outputs(self) -> tuple[Output, ...]:
        """What `result.p[i]`, bit i of an alarm, or a most likely index i stands for."""
        return tuple(output for group, _ in self._output_groups for output in group)

    @cached_property
    def distributions(self) -> tuple[range, ...]:
        """The runs of outputs whose probabilities sum to 1."""
        runs, start = [], 0
        for group, whole in self._output_groups:
            if whole:
                runs.append(range(start, start + len(group)))
            start += len(group)
        return tuple(runs)

    @property
    def summed_outputs(self) -> tuple[range, ...]:
        """The runs of outputs whose codes sum to the promise's scale. Alarm bits are separate."""
        return () if self.promise.answer == "bits" else self.distributions

    @property
    def answer_columns(self) -> int:
        """How many numbers an answer has: a code for each output, one decision, or an `Action`."""
        if self.remembers:
            return 3
        return 1 if self.promise.decides else len(self.outputs)

    @property
    def highest_answer(self) -> int:
        """The most that each of those numbers can be."""
        return self.promise.highest_answer(len(self.outputs))

    def event(self, output: Output) -> list[tuple[str, str]]:
        """Return the names of an output's variables, each with the name of its state."""
        return [(name, self.states_of(name)[state]) for name, state in output]

    def event_name(self, output: Output) -> str:
        """Return "a=true, b=low"."""
        return ", ".join(f"{name}={state}" for name, state in self.event(output))
