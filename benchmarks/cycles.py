"""AVR cycles in one decision, on readings drawn from the model, against both forms of emlearn.

emlearn keeps its table in RAM, so all run on an ATmega1284P, which has 16 KiB of it and the
timing of an ATmega328P. Ours pays for a callback on each reading; emlearn is handed them all.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.peers import case_groups, parser, ratio_summary
from benchmarks.tables import print_table
from mdrgen.check.verify.image import DoesNotFitError
from mdrgen.check.verify.measure import Footprint, MeasuredCall, measure
from mdrgen.check.verify.targets import KIB, installed_target
from mdrgen.common.arrays import Ints
from mdrgen.network.problem.problem import Problem
from mdrgen.network.problem.reference import draw
from tests.common.baselines import FEATURE_STEP, SETTINGS, forms_of
from tests.common.networks import Case

DECISIONS = 2000
METHODS = {"emlearn table": "loadable", "emlearn inline": "inline"}


def on_avr(call: MeasuredCall | None, readings: Ints) -> Footprint | None:
    target = replace(
        installed_target("avr"),
        chip="ATmega1284P",
        compiler=("avr-gcc", "-mmcu=atmega1284p"),
        flash=range(128 * KIB),
        ram=range(0x100, 0x100 + 16 * KIB),
    )
    try:
        return measure(target, call, readings) if call else None
    except DoesNotFitError:
        return None


def in_c_order(case: Case, readings: Ints, problem: Problem) -> Ints:
    """Return the same readings for the sensors that an agent kept, with its order of states."""
    columns = []
    for sensor in problem.sensors:
        name = sensor.variable
        states = np.array(list(map(problem.network[name].state_index, case.network[name].states)))
        columns.append(states[readings[:, case.sensors.index(name)]])
    return np.stack(columns, axis=1)


def rows(cases: list[Case], ratios: dict[str, list[float]]) -> Iterator[list[object]]:
    """Yield a row for each case, and gather how many times more cycles each peer takes."""
    for case in cases:
        readings = draw(case.problem(SETTINGS), DECISIONS, np.random.default_rng(0))
        with forms_of(case) as forms:
            mote, call = forms.ours()
            assert mote.problem
            ours = on_avr(call, in_c_order(case, readings, mote.problem))
            theirs = [
                on_avr(forms.emlearn(how), FEATURE_STEP * readings) for how in METHODS.values()
            ]
        if ours is None:
            yield [case.name, *["-"] * (3 + len(theirs))]
            continue
        row: list[object] = [case.name, ours.ram_bytes, ours.stack_bytes, f"{ours.mean_ticks:.0f}"]
        for peer, found in zip(METHODS, theirs, strict=True):
            if found:
                ratios[peer].append(found.mean_ticks / ours.mean_ticks)
            row.append(f"{found.mean_ticks:,.0f} ({ratios[peer][-1]:.1f}x)" if found else "-")
        yield row


def main() -> None:
    for title, cases in case_groups(parser(__doc__).parse_args()):
        print(f"### {title}: AVR cycles in one decision (- does not fit)\n")
        ratios: dict[str, list[float]] = {peer: [] for peer in METHODS}
        print_table(["case", "static RAM", "stack", "mdrgen", *METHODS], rows(cases, ratios))
        summary = (ratio_summary(*item) for item in ratios.items())
        print_table(["times fewer than", "cases", "geometric mean", "worst"], summary)


if __name__ == "__main__":
    main()
