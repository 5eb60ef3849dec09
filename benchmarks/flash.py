"""Cortex-M0 flash at default settings, routine included, against emlearn and two plain baselines.

Each figure is an image that makes the call, less the same image without it. So every form,
ours too, is charged for the call: loading its arguments and storing its result. For the table and
routine alone, the bytes of our call, which has the most arguments, come off every form alike.
"""

from collections.abc import Iterator

from benchmarks.peers import case_groups, parser, ratio_summary
from benchmarks.tables import print_table
from mdrgen.check.verify.image import DoesNotFitError
from mdrgen.check.verify.measure import MeasuredCall, call_image, flash_bytes
from mdrgen.check.verify.targets import installed_target
from tests.common.baselines import Forms, forms_of
from tests.common.networks import Case

PEERS = ("emlearn", "pruned tree", "flat table")
WAYS = ("table and routine", "with the call")

Ratios = dict[str, tuple[list[float], list[float]]]
"""For each peer, how many times larger it is in each case, counted in both of the `WAYS`."""


def size(call: MeasuredCall | None) -> int | None:
    try:
        return flash_bytes(installed_target("cortex-m0"), call) if call else None
    except DoesNotFitError:
        return None


def peer_sizes(forms: Forms, alone: bool, calling: int) -> list[int | None]:
    if alone:
        recorded = forms.case.figures.get("emlearn_bytes")  # It leaves out the call.
        return [int(recorded) + calling if recorded else None]
    emlearn = filter(None, (size(forms.emlearn(method)) for method in ("loadable", "inline")))
    return [min(emlearn, default=None), size(forms.pruned()), size(forms.flat())]


def rows(cases: list[Case], alone: bool, ratios: Ratios) -> Iterator[list[object]]:
    """Yield a row for each case, and gather how many times larger each peer is."""
    for case in cases:
        with forms_of(case) as forms:
            mote, call = forms.ours()
            ours = size(call)
            assert ours and mote.solution
            table, reads = len(mote.solution.table.data), mote.solution.certificate.expected_reads
            routine = len(call_image(installed_target("cortex-m0"), call).symbols["ours_decide"])
            calling = ours - table - routine
            theirs = peer_sizes(forms, alone, calling)
        row: list[object] = [case.name, f"{reads:.2f}", f"{table:,}", routine, calling, f"{ours:,}"]
        for (bare, called), bytes_ in zip(ratios.values(), theirs, strict=True):
            if bytes_:
                bare.append((bytes_ - calling) / (ours - calling))
                called.append(bytes_ / ours)
            row.append(f"{bytes_:,} ({bare[-1]:.1f}x, {called[-1]:.1f}x)" if bytes_ else "-")
        yield row


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "--alone", action="store_true", help="build no peer; use the recorded emlearn_bytes"
    )
    chosen = options.parse_args()
    for title, cases in case_groups(chosen):
        print(f"### {title}: bytes of Cortex-M0 flash (ratio without the call, and with it)\n")
        ratios: Ratios = {peer: ([], []) for peer in PEERS[: 1 if chosen.alone else None]}
        headers = ["case", "reads", "table", "routine", "call", "mdrgen", *ratios]
        print_table(headers, rows(cases, chosen.alone, ratios))
        summary = (
            ratio_summary(f"{peer}, {way}", found)
            for peer, both in ratios.items()
            for way, found in zip(WAYS, both, strict=True)
        )
        print_table(["times smaller than", "cases", "geometric mean", "worst"], summary)


if __name__ == "__main__":
    main()
