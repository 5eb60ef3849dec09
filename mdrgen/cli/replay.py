"""`mdrgen replay`: the generated C on logs."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mdrgen.cli.console import echo_json, echo_notes, format_table, progress_on_stderr
from mdrgen.cli.options import PATH, folder_argument, json_option, log_options, state_shares
from mdrgen.errors import CheckError
from mdrgen.text import counted, number_text, percent, printable, rounds_text

if TYPE_CHECKING:
    from mdrgen.logs.replay.run import AgentReplay, Replay
    from mdrgen.logs.replay.scores import QuestionScore
    from mdrgen.logs.replay.spending import Expense

_MOST_REASONS = 10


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

    DIR is what `mdrgen compile` wrote. Exits 1 when the promise is broken, when over 1% of the rows
    get no answer, or when a limit on recall or cost is not kept.
    """
    from mdrgen.battery.words import life_figures
    from mdrgen.cli.summary import battery_summary
    from mdrgen.logs.replay.run import replay_log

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


def _predicted(value: float | None) -> str:
    return "" if value is None else f"; predicted {_number(value)}"


def _heading(agent: "AgentReplay", replay: "Replay") -> Iterator[str]:
    sizes = [counted(replay.rows, "row")]
    if replay.rounds != replay.rows:
        sizes.append(counted(replay.rounds, "round"))
    if replay.fresh_starts > 1:
        sizes.append(counted(replay.fresh_starts, "fresh start"))
    yield f"{printable(agent.name)}: {', '.join(sizes)}"
    statuses = [f"{count:,} {name}" for name, count in agent.statuses.items() if count]
    yield f"  status   {', '.join(statuses)}; {agent.missing:,} with a sensor silent"
    reads = f"{_number(agent.reads)} of {agent.sensors}, {percent(agent.reads_saved)} saved"
    yield f"  reads    {reads}{_predicted(agent.expected_reads)}"
    cost = f"{_number(agent.cost)} of {agent.full_cost:g}, {percent(agent.cost_saved)} saved"
    yield f"  cost     {cost}{_predicted(agent.expected_cost)}"
    if agent.expected_wakes is not None:
        yield f"  wakes    {_number(agent.wakes)} a round{_predicted(agent.expected_wakes)}"
    yield f"  changes  {agent.changes:,} of its answer{_predicted(agent.expected_changes)}"
    if agent.promise_kept is not None:
        verdict = "kept" if agent.promise_kept else "BROKEN"
        verdict = "unguaranteed" if agent.guarantee == "none" else verdict
        yield f"  promise  {verdict}: {agent.failures:,} rows fail"
    if agent.outside_model:
        yield (
            f"  {agent.outside_model:,} rows are impossible under the model, so nothing is "
            "promised for them; a sensor with empty cells needs a `failure`"
        )


def _expense_row(expense: "Expense") -> list[str]:
    name = {"group": "group {}", "request": "asking {}"}.get(expense.kind, "{}").format(
        expense.name
    )
    figures = expense.rate, expense.expected_rate, expense.cost, expense.expected_cost
    return [name, f"{expense.price:g}", *map(_number, figures)]


def _blocks(agent: "AgentReplay", replay: "Replay") -> Iterator[str]:
    yield "\n".join(_heading(agent, replay))
    if agent.expenses:
        headers = ["for each round", "price", "how often", "predicted", "cost", "predicted"]
        yield format_table(headers, map(_expense_row, agent.expenses))
    for score in agent.scores:
        yield _score_table(score)
        if score.label_rows and (replay.period or agent.expected_wakes is not None):
            yield _delay_table(score, replay.period)
    if agent.situations:
        yield format_table(
            ["when", "rows", "failures", "rate", "at least", "risk", "verdict"],
            (
                [
                    s.situation,
                    f"{s.rows:,}",
                    f"{s.failures:,}",
                    _share(s.failures / s.rows if s.rows else None),
                    _share(s.least_rate),
                    _share(s.risk),
                    "kept" if s.passed else "BROKEN",
                ]
                for s in agent.situations
            ),
        )


def _score_table(score: "QuestionScore") -> str:
    classes, columns = score.classes, []
    if score.label_rows:
        columns.append(("rows", [f"{own.label_rows:,}" for own in classes]))
        columns.append(("recall", [_share(own.label_agreement) for own in classes]))
        if classes[0].expected_recall is not None:
            columns.append(("predicted", [_share(own.expected_recall) for own in classes]))
    if score.model_agreement is not None:
        columns.append(("rows by full model", [f"{own.model_rows:,}" for own in classes]))
        columns.append(("same answer", [_share(own.model_agreement) for own in classes]))
    table = format_table(
        [score.inferred, *(heading for heading, _ in columns)],
        zip([own.name for own in classes], *(cells for _, cells in columns), strict=True),
    )
    if not score.label_rows:
        return f"{table}\nThe log has no label."
    others = f"majority baseline {_share(score.majority_baseline)}"
    if score.full_model_label_agreement is not None:
        others = f"full model {_share(score.full_model_label_agreement)}, {others}"
    return (
        f"{table}\nBalanced accuracy {_share(score.balanced_accuracy)}, and "
        f"{_share(score.label_agreement)} of rows right ({others}).\n"
        f"The answer changed {counted(score.changes, 'time')}, and the label "
        f"{counted(score.label_changes, 'time')}."
    )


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
