"""`mdrgen replay`: the generated C on logs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdrgen.cli.console import echo_json, echo_notes, format_table, progress_on_stderr
from mdrgen.cli.options import PATH, folder_argument, json_option, log_options, state_shares
from mdrgen.common.errors import CheckError
from mdrgen.common.text import counted, number_text, percent, printable, rounds_text

if TYPE_CHECKING:
    from mdrgen.check.replay.run import AgentReplay, Replay
    from mdrgen.check.replay.scores import QuestionScore

_MOST_REASONS = 10
_KINDS = {"group": "group ", "request": "asking "}


@click.command("replay")
@folder_argument
@click.argument("logs", metavar="LOG.csv...", nargs=-1, required=True, type=PATH)
@click.option("--time", metavar="COLUMN", help="Each row's time.  [default: the one fit was given]")
@log_options
@click.option(
    "--min-recall",
    multiple=True,
    callback=state_shares,
    metavar="R|s=R,s=R",
    help="Exit 1 if the recall of any class, or of a named one, is lower.",
)
@click.option("--max-cost", type=float, metavar="N", help="Exit 1 if the mean cost is higher.")
@click.option("--rows", "rows_file", metavar="OUT.csv", type=PATH, help="Write each row's answer.")
@json_option
def command(folder: Path, logs: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Run the generated C on logs, from raw values.

    DIR is what `mdrgen compile` wrote. Exits 1 when the promise is broken, when a fitted mote
    scores below its measured range, when over 1% of the rows get no answer, or when a limit on
    recall or cost is not kept.
    """
    from mdrgen.backend.battery import life_figures
    from mdrgen.check.replay.run import replay_log
    from mdrgen.cli.summary import battery_summary

    with progress_on_stderr() as progress:
        replay = replay_log(folder, logs, progress, **options)
    echo_notes(replay.notes)
    if as_json:
        lives = [life_figures(life) for life in replay.batteries]
        echo_json(asdict(replay) | {"batteries": lives})
    else:
        blocks = [block for agent in replay.agents for block in _blocks(agent, replay)]
        click.echo("\n\n".join(filter(None, [*blocks, battery_summary(replay.batteries)])))
    if reasons := [printable(f"{a.name} {reason}") for a in replay.agents for reason in a.reasons]:
        more = [f"and {len(reasons) - _MOST_REASONS:,} more"] if reasons[_MOST_REASONS:] else []
        raise CheckError("\n".join([*reasons[:_MOST_REASONS], *more]))


def _share(share: float | None) -> str:
    if share is None:
        return "-"
    return percent(share) if 0.9999 < share < 1 else f"{share:.2%}"


def _number(value: float | None) -> str:
    return "-" if value is None else number_text(value)


def _heading(agent: "AgentReplay", replay: "Replay", source: str) -> Iterator[str]:
    def beside(value: float | None) -> str:
        return "" if value is None else f"; {source} {_number(value)}"

    sizes = [counted(replay.rows, "row")]
    if replay.rounds != replay.rows:
        sizes.append(counted(replay.rounds, "round"))
    if replay.fresh_starts > 1:
        sizes.append(counted(replay.fresh_starts, "fresh start"))
    yield f"{printable(agent.name)}: {', '.join(sizes)}"
    statuses = [f"{count:,} {name}" for name, count in agent.statuses.items() if count]
    yield f"  status   {', '.join(statuses)}; {agent.missing:,} with a sensor silent"
    reads = f"{_number(agent.reads)} of {agent.sensors}, {percent(agent.reads_saved)} saved"
    yield f"  reads    {reads}{beside(agent.expected_reads)}"
    cost = f"{_number(agent.cost)} of {agent.full_cost:g}, {percent(agent.cost_saved)} saved"
    yield f"  cost     {cost}{beside(agent.expected_cost)}"
    if agent.expected_wakes is not None:
        yield f"  wakes    {_number(agent.wakes)} a round{beside(agent.expected_wakes)}"
    yield f"  changes  {agent.changes:,} of its answer{beside(agent.expected_changes)}"
    if agent.promise_kept is not None:
        verdict = "kept" if agent.promise_kept else "BROKEN"
        verdict = "unguaranteed" if agent.guarantee == "none" else verdict
        yield f"  promise  {verdict}: {agent.failures:,} rows fail"
    if agent.outside_model:
        yield (
            f"  {agent.outside_model:,} rows are impossible under the model, so nothing is "
            "promised for them; a sensor with empty cells needs a `failure`"
        )


def _blocks(agent: "AgentReplay", replay: "Replay") -> Iterator[str]:
    source = "fit measured" if agent.guarantee == "measured" else "predicted"
    yield "\n".join(_heading(agent, replay, source))
    if spent := agent.expenses:
        yield _table(
            ("for each round", [_KINDS.get(each.kind, "") + each.name for each in spent], str),
            ("price", [each.price for each in spent], "{:g}".format),
            ("how often", [each.rate for each in spent], _number),
            (source, [each.expected_rate for each in spent], _number),
            ("cost", [each.cost for each in spent], _number),
            (source, [each.expected_cost for each in spent], _number),
        )
    for score in agent.scores:
        yield "\n".join(_score(score, source))
        if score.label_rows and (replay.period or agent.expected_wakes is not None):
            yield _delay_table(score, replay.period)
    if tests := agent.situations:
        yield _table(
            ("when", [test.situation for test in tests], str),
            ("rows", [test.rows for test in tests], "{:,}".format),
            ("failures", [test.failures for test in tests], "{:,}".format),
            ("rate", [test.failures / test.rows if test.rows else None for test in tests], _share),
            ("at least", [test.least_rate for test in tests], _share),
            ("risk", [test.risk for test in tests], _share),
            ("verdict", ["kept" if test.passed else "BROKEN" for test in tests], str),
        )


def _table(*columns: tuple[str, Sequence[Any], Callable[[Any], str]]) -> str:
    """Each column has a heading, values and their format. One with no value is left out."""
    shown = [column for column in columns if any(value is not None for value in column[1])]
    cells = (map(form, values) for _, values, form in shown)
    return format_table([heading for heading, _, _ in shown], zip(*cells, strict=True))


def _score(score: "QuestionScore", source: str) -> Iterator[str]:
    labelled = score.classes if score.label_rows else ()
    compared = () if score.model_agreement is None else score.classes
    yield _table(
        (score.inferred, [own.name for own in score.classes], str),
        ("rows", [own.label_rows for own in labelled], "{:,}".format),
        ("recall", [own.label_agreement for own in labelled], _share),
        (source, [own.expected_recall for own in labelled], _share),
        ("rows by full model", [own.model_rows for own in compared], "{:,}".format),
        ("same answer", [own.model_agreement for own in compared], _share),
    )
    if not labelled:
        yield "The log has no label."
        return
    others = f"majority baseline {_share(score.majority_baseline)}"
    if score.full_model_label_agreement is not None:
        others = f"full model {_share(score.full_model_label_agreement)}, {others}"
    yield (
        f"Balanced accuracy {_share(score.balanced_accuracy)}, and "
        f"{_share(score.label_agreement)} of rows right ({others})."
    )
    if score.measured_range:
        low, high = map(_share, score.measured_range)
        yield f"Fit measured {_share(score.measured_accuracy)}, in a range of {low} to {high}."
    changes, label_changes = counted(score.changes, "time"), counted(score.label_changes, "time")
    yield f"The answer changed {changes}, and the label {label_changes}."


def _delay_table(score: "QuestionScore", period: float | None) -> str:
    def lasting(rounds: float | None) -> str:
        if not rounds:
            return "-" if rounds is None else "0"
        return rounds_text(rounds, period)

    rows = []
    for own in score.classes:
        spells = own.spells
        delays = lasting(spells.mean_delay), lasting(spells.p95_delay)
        rows.append([own.name, spells.count, spells.detected, *delays, spells.false_alarms])
    headers = ["spells", "detected", "mean delay", "95th percentile", "false alarms"]
    return format_table([score.inferred, *headers], rows)
