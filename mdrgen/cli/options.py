"""The options that several commands share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from mdrgen.project.deployment.deployment import Deployment

Command = TypeVar("Command", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)

folder_argument = click.argument("folder", metavar="DIR", type=PATH)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

given_option = click.option(
    "--given", multiple=True, metavar="A=a", help="A state that is known already. Repeats."
)

_SOURCE = (
    click.option("--infer", multiple=True, metavar="X[=s]", help="What to infer. Repeats."),
    click.option("--sensors", multiple=True, metavar="A,B,C", help="What the agent can read."),
    given_option,
    click.option("--name", help="The agent's name.  [default: the network's]"),
)


def state_shares(
    _: click.Context, __: click.Parameter, texts: Sequence[str]
) -> float | dict[str, float] | None:
    """Read one share for all states, or one for each: "0.02" or "true=0.02,false=1e-5"."""
    text = ",".join(texts)
    try:
        if "=" not in text:
            return float(text) if texts else None
        limits: dict[str, float] = {}
        for part in split_names([text.strip("{} ")]):
            state, _sign, limit = (word.strip() for word in part.rpartition("="))
            if not state or state in limits:
                raise ValueError
            limits[state] = float(limit)
        return limits
    except ValueError:
        raise click.BadParameter(
            f"expected a number, or each state once as in true=0.02,false=0.5; found {text!r}"
        ) from None


def _error_limits(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> float | dict[str, float] | list[float] | None:
    """`sweep` also takes several plain limits, to try one after another."""
    words = split_names(texts)
    if context.command.name == "sweep" and len(words) > 1 and "=" not in "".join(words):
        return [click.FLOAT(word, option, context) for word in words]
    return state_shares(context, option, texts)


_LOGS = (
    click.option(
        "--columns",
        multiple=True,
        metavar="A,B,C",
        callback=lambda _context, _option, texts: tuple(split_names(texts)),
        help="The names of the columns, for logs that have no header.",
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="[COLUMN=]VALUE",
        help="A value that means no reading. Repeats.",
    ),
    click.option(
        "--hold-out-by", metavar="COLUMN", help="The column of each row's device, person or site."
    ),
    click.option("--time-unit", metavar="UNIT", help="Of times that are bare numbers, as in ms."),
    click.option("--period", metavar="TIME", help="The length of a round, if rows are uneven."),
    click.option("--encoding", metavar="NAME", help="The encoding of the text, as in cp1251."),
)

_SETTINGS = (
    click.option("--bound", type=float, help="The largest error allowed.  [default: 0.05]"),
    click.option("--alarm", type=float, help="Decide whether each event is at least this likely."),
    click.option("--most-likely", is_flag=True, default=None, help="Decide the likeliest state."),
    click.option(
        "--errors",
        multiple=True,
        callback=_error_limits,
        metavar="E|s=E,s=E",
        help="How often the answer may be wrong, in every true state or in each.",
    ),
    click.option("--accuracy", type=float, help="How often the answer must be the true state."),
    click.option("--margin", type=float, help="Allow either decision this near the boundary."),
    click.option("--risk", type=float, help="How often the promise may fail, in each situation."),
    click.option(
        "--bits", type=int, metavar="8|16", help="Bits in each probability.  [default: 8]"
    ),
    click.option(
        "--minimize",
        metavar="cost|flash|leaves",
        help="By default, the smallest table within 5% of the least cost.",
    ),
    click.option("--flash", type=int, metavar="BYTES", help="The most that a table may take."),
    click.option("--search", metavar="paper|random", help="A published search, with no guarantee."),
    click.option("--joint", is_flag=True, default=None, help="Answer for the joint states."),
    click.option(
        "--most-silent",
        type=int,
        metavar="N",
        help="Give no answer after more silent sensors than this.  [default: no limit]",
    ),
    click.option("--period", metavar="10s", help="The length of a round, in a model with time."),
    click.option("--wake-cost", type=float, help="Paid in each round in which the mote wakes."),
    click.option("--change-cost", type=float, help="Paid each time that the answer changes."),
    click.option(
        "--longest-sleep",
        metavar="5min",
        callback=lambda _context, _option, text: int(text) if text and text.isdecimal() else text,
        help="A duration, or a number of rounds.  [default: 255]",
    ),
)


def _with(options: Sequence[Callable[[Command], Command]], command: Command) -> Command:
    for option in reversed(options):
        command = option(command)
    return command


def source_options(command: Command) -> Command:
    """Add `infer`, `sensors`, `given` and `name`, which stand in for a deployment file."""
    return _with(_SOURCE, command)


def setting_options(command: Command) -> Command:
    """Add each per-agent setting under its TOML key. One that is not given is None."""
    return _with(_SETTINGS, command)


def log_options(command: Command) -> Command:
    """Add the options that say how to read logs."""
    return _with(_LOGS, command)


def split_names(texts: Iterable[str]) -> list[str]:
    """Split at commas outside parentheses."""
    names = []
    for text in texts:
        depth, start = 0, 0
        for index, sign in enumerate(text):
            depth = max(0, depth + (sign == "(") - (sign == ")"))
            if sign == "," and not depth:
                names.append(text[start:index])
                start = index + 1
        names.append(text[start:])
    return [name.strip() for name in names if name.strip()]


def open_deployment(
    source: Path,
    infer: Sequence[str],
    sensors: Sequence[str],
    given: Sequence[str],
    name: str | None,
    settings: Mapping[str, Any],
) -> "Deployment":
    """Return the deployment that the options describe."""
    from mdrgen.project.deployment import load

    if load.is_deployment_file(source):
        if infer or sensors or name is not None:
            raise click.UsageError(
                "--infer, --sensors and --name go with a network; a deployment has [[agents]]"
            )
        return load.load_deployment(source, settings, given)
    if not (infer and sensors):
        raise click.UsageError("give a deployment (.toml), or a network with --infer and --sensors")
    return load.network_deployment(source, infer, split_names(sensors), name, given, **settings)
