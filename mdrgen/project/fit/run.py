"""`fit_logs`: from CSV logs to a folder with a deployment, and any model that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from mdrgen.common.errors import InputError
from mdrgen.common.progress import Progress, quiet
from mdrgen.learn.fit.discover import Request, discover
from mdrgen.learn.fit.fitted import DEPLOYMENT_FILE, Fit
from mdrgen.learn.read.header import fold
from mdrgen.learn.read.log import read_log
from mdrgen.learn.read.options import LogOptions
from mdrgen.project.deployment import input_files
from mdrgen.project.deployment.log_options import with_log_options
from mdrgen.project.fit.folder import read_earlier, write_files
from mdrgen.project.fit.structured import fit_deployment

PathName = str | PathLike[str]


def fit_logs(
    logs: PathName | Sequence[PathName],
    folder: PathName | None = None,
    *,
    infer: str | None = None,
    sensors: Sequence[str] = (),
    deployment: PathName | None = None,
    time: str | None = None,
    costs: Mapping[str, float] | None = None,
    wake_cost: float | None = None,
    budget: float | None = None,
    balanced: bool = True,
    derived: bool = True,
    second_sensor: bool = False,
    name: str | None = None,
    columns: Sequence[str] = (),
    missing: Sequence[str] = (),
    blank: Sequence[str] = (),
    hold_out_by: str | None = None,
    time_unit: str | None = None,
    period: str | None = None,
    encoding: str | None = None,
    force: bool = False,
    progress: Progress = quiet,
) -> Fit:
    """Fit a mote to logs, given in order of time, and write its files if there is a `folder`.

    Give `infer`, the label's column, or a `deployment` whose structure is kept. With `infer`,
    `sensors` and `costs` take names or patterns, `budget` limits the mean cost of a row, `balanced`
    counts every class equally, `derived` allows derived signals, and `second_sensor` has another
    column check the commonest answer. `time` names the column that makes the rows consecutive
    rounds. `name` is the agent's, and by default comes from the label.

    `columns` names those of a log with no header. `missing` lists values that mean no reading, each
    as "VALUE" or "COLUMN=VALUE", and `blank` the states of empty cells, each as "COLUMN=STATE".
    `hold_out_by` names the column of each row's device, person or site. `time_unit` is that of a
    column of numbers, as in "ms". `period` is the length of a round where rows are not evenly
    spaced, as in "5min". `encoding` is that of the files' text.

    Only with `force` is a file overwritten that is not as an earlier fit left it.
    """
    paths = [Path(log) for log in ([logs] if isinstance(logs, str | PathLike) else logs)]
    sensors = [sensors] if isinstance(sensors, str) else sensors
    earlier = read_earlier(None if folder is None else Path(folder))
    options = LogOptions.of(
        columns,
        missing,
        blank,
        time=time,
        hold_out_by=hold_out_by,
        time_unit=time_unit,
        period=period,
        encoding=encoding,
    )
    if (infer is None) == (deployment is None):
        raise InputError("give either --infer COLUMN, or --deployment FILE")
    progress("reading the logs")
    request = Request(
        infer or "",
        tuple(sensors),
        time,
        costs or {},
        wake_cost,
        budget,
        balanced,
        derived,
        second_sensor,
        name,
    )
    if infer is not None:
        for role, column in (("time", time), ("group", hold_out_by)):
            if fold(infer) == fold(column or ""):
                raise InputError(f"{infer!r} is what is inferred, so it cannot be the {role} too")
        log = read_log(paths, [infer, *sensors], options, label=infer)
        fit = discover(log, request, earlier, progress)
    elif request != Request("", time=time):
        raise InputError(
            "a deployment has its own sensors, costs and promise, so --sensors, --cost, "
            "--wake-cost, --budget, --plain-accuracy, --no-derived, --second-sensor and --name go "
            "only with --infer"
        )
    else:
        assert deployment is not None
        fit, log = fit_deployment(paths, options, Path(deployment), earlier, progress)
    toml = with_log_options(fit.files[DEPLOYMENT_FILE], log.options)
    fit = replace(fit, files={**fit.files, DEPLOYMENT_FILE: toml}, period=log.period)
    if folder is not None:
        inputs = [*paths, *(input_files(deployment) if deployment else ())]
        write_files(Path(folder), fit.files, force, inputs)
    return fit
