"""Fitting a deployment whose structure is given: its thresholds, failure rates and tables."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mdrgen.common.arrays import Floats, Ints
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.common.progress import Progress
from mdrgen.common.text import significant
from mdrgen.learn.fit.fitted import DEPLOYMENT_FILE, Earlier, Fit, FittedTable
from mdrgen.learn.read.header import listed
from mdrgen.learn.read.log import Log, read_log
from mdrgen.learn.read.options import LogOptions
from mdrgen.network.formats import write_bif
from mdrgen.network.formats.validator import IncompleteNetwork
from mdrgen.network.model.network import Count, Network
from mdrgen.network.model.time import companions
from mdrgen.program.sensors import SILENT
from mdrgen.project.deployment.agents import drafts
from mdrgen.project.deployment.load import is_deployment_file, open_any, read_given
from mdrgen.project.deployment.log_options import read_log_options
from mdrgen.project.deployment.sensors import SensorRules
from mdrgen.project.deployment.source import read_source
from mdrgen.project.deployment.states import state_of
from mdrgen.project.fit.expectation_maximisation import estimate_tables
from mdrgen.project.fit.given_sensors import SensorFitter
from mdrgen.project.fit.shared_tables import (
    learnable,
    normalised,
    settled,
    smoothed,
    tally,
    with_combinations,
)
from mdrgen.project.fit.update_toml import Amended
from mdrgen.schemata.grounding import GroundModel, Structure, Use
from mdrgen.schemata.write import write_schemata


@dataclass(frozen=True, eq=False)
class _Tied:
    """Schemata, or a plain network seen as one schema for each variable."""

    model: Network | GroundModel
    structure: Structure
    heads: Sequence[str]
    written: Sequence[Floats | None]


def fit_deployment(
    paths: Sequence[Path],
    options: LogOptions,
    deployment: Path,
    earlier: Earlier,
    progress: Progress,
) -> tuple[Fit, Log]:
    """Return the fit, and the log that was read for it."""
    if not is_deployment_file(deployment):
        raise InputError(
            "is not a deployment; give a .toml file that names the model", Place(str(deployment))
        )
    if not read_source(deployment).top.get("model"):
        cause = "has no model to learn numbers for; to use new rows, fit again with --infer"
        raise InputError(cause, Place(str(deployment)))
    opened = open_any(deployment)
    source, names, model = opened.source, opened.names, opened.names.model
    agents, given = drafts(source, names), read_given(source, names)
    sensors = [sensor for agent in agents for sensor in agent.sensors]
    inferred = [each.variable for agent in agents for each in agent.infer]
    rules = SensorRules(source.top.get("sensors"), names, {*inferred} - {*sensors})
    needed = [*inferred, *sensors, *given]
    columns = {name: rules.column(name) for name in names.variables()}
    if not columns:
        raise InputError("has no variables to fit", Place(str(source.model_path)))
    signals = {name: signal for name in sensors if (signal := rules.signal(name))}
    sources = {
        name: [rules.column(each) for each in signals[name].inputs] if name in signals else [column]
        for name, column in columns.items()
    }
    wanted = [column for own in sources.values() for column in own]
    recorded = read_log_options(source.top)
    # A model's transitions are from one round to the next, so its log needs the same period.
    if (period := source.top.get("period")) and companions(_tied(model, needed).structure.network):
        recorded = replace(recorded, period=period.name())
    log = read_log(paths, wanted, options, recorded)
    logged = [name for name, own in sources.items() if all(column in log for column in own)]
    tied, notes = _tied(model, [*logged, *needed]), list[str]()
    network, fresh = tied.structure.network, log.fresh

    model_file = source.model_path.stem + (".bif" if isinstance(model, Network) else ".kb")
    amended = Amended(source, names, model_file, {*inferred} - {*sensors})
    assumed = {n: state_of(given[n][0], network[n]) for n in given if n not in logged}
    progress("reading the columns")
    schemata = not isinstance(model, Network)
    fitter = SensorFitter(log, fresh, tied.structure, schemata, amended, earlier, notes)
    constant = {name: np.full(len(log), state, np.int16) for name, state in assumed.items()}
    states = fitter.states(logged, sensors or logged, constant)
    fitter.set_failures(sensors, {name: states[name] for name in logged})
    for before in (each for each in companions(network) if each.previous_of in states):
        states[before.name] = np.where(fresh, SILENT, np.roll(states[str(before.previous_of)], 1))
    if assumed:
        notes.append(f"took {listed([*assumed])} to be as under [given] throughout the log")
    found = {n: settled(network, states, n) for n in tied.structure.uses if n not in states}
    implied = {name: own for name, own in found.items() if own is not None}
    hidden = [name for name in found if name not in implied]
    states |= implied
    if hidden:
        notes.append(f"the log has no column {listed([columns[name] for name in hidden])}")

    known = with_combinations(network, states, len(log))
    counted = [name for name in tied.structure.uses if name not in assumed]
    tallies = tally(tied.structure, known, counted)
    counts = learnable(tied.structure, known, tallies, tied.written)
    _refuse_unlearnable(log, tied, counts, known, columns, assumed)
    tables = estimate_tables(tied.structure, known, counted, counts, tied.written, progress)
    tables = _with_zeros_kept(tied, tables, implied.keys())
    if any(agent.entry.get("rules") for agent in agents):
        notes.append(
            "kept the `rules` and the promise, so compile will say whether the rules keep it under "
            "the new numbers; to have a new decision chosen, fit with --infer"
        )
    if unseen := [
        tied.heads[index] for index, own in counts.items() if own.any() and not own.sum(-1).all()
    ]:
        notes.append(f"some combinations of the parents of {listed(unseen)} are never logged")

    files = {model_file: _model_text(tied, tables, len(log)), DEPLOYMENT_FILE: amended.text()}
    summary = tuple(
        FittedTable(tied.heads[index], own.variables, int(own.counts.sum()), index in tables)
        for index, own in sorted(tallies.items())
    )
    remarks = (*log.notes, *notes)
    fit = Fit(files, len(log), "the given structure", fitter.summary(), remarks, tables=summary)
    return fit, log


def _with_zeros_kept(
    tied: _Tied, tables: Mapping[int, Floats], implied: Set[str]
) -> dict[int, Floats]:
    """Undo the smoothing of the zeros that say which readings go with a hidden state."""
    kept = dict(tables)
    for use in tied.structure.uses.values():
        written = tied.written[use.schema]
        if implied & {*use.parents} and use.schema in tables and written is not None:
            kept[use.schema] = normalised(tables[use.schema] * (written > 0))
    return kept


def _tied(model: Network | GroundModel, names: Sequence[str]) -> _Tied:
    if not isinstance(model, Network):
        schemata = model.kb.schemata
        heads, written = [str(s) for s in schemata], [s.table for s in schemata]
        return _Tied(model, model.structure(names), heads, written)
    lacking = model.lacking if isinstance(model, IncompleteNetwork) else {}
    part = model.part([*names, *lacking])
    uses = {v.name: Use(model.position[v.name], v.parents) for v in part}
    written = [None if isinstance(v.table, Count) or v.name in lacking else v.table for v in model]
    return _Tied(model, Structure(part, uses), list(model.names()), written)


def _refuse_unlearnable(
    log: Log,
    tied: _Tied,
    counts: Mapping[int, Floats],
    known: Mapping[str, Ints],
    columns: Mapping[str, str],
    assumed: Mapping[str, int],
) -> None:
    """Raise if a table has neither numbers nor cases, or if no table at all has cases."""
    for name, use in tied.structure.uses.items():
        matters = name not in assumed or use.parents
        lacking = tied.written[use.schema] is None or not counts
        if matters and lacking and use.schema not in counts:
            family = tied.structure.network.part([name]).names()
            blank = [n for n in family if n in tied.structure.uses and (known[n] < 0).all()]
            absent = [columns[n] for n in blank if n == name or n in use.parents]
            absent = absent or [columns[n] for n in blank]
            cause = (
                f"the log has no readings in {listed(absent)}{suggest(absent[0], log.names)}"
                if absent
                else f"no row has {name} together with all of its parents"
            )
            raise InputError(
                f"cannot learn p({tied.heads[use.schema]}): log it with its parents, name their "
                f"`column` under [sensors], or write its numbers in the model; {cause}",
                log.place,
            )


def _model_text(tied: _Tied, tables: Mapping[int, Floats], rows: int) -> str:
    heading = (
        f"Fitted to {rows:,} rows. Counts are smoothed: what was not seen is rare, not impossible."
    )
    if isinstance(tied.model, Network):
        rounded = {index: np.vectorize(_six_digits)(table) for index, table in tables.items()}
        variables = (replace(v, table=rounded.get(i, v.table)) for i, v in enumerate(tied.model))
        return f"// {heading}\n{write_bif(Network.of(variables))}"
    # What is left without numbers is given and has no parents, so that any numbers would do.
    kb = tied.model.kb
    idle = [use.schema for use in tied.structure.uses.values() if tied.written[use.schema] is None]
    uniform = {index: smoothed(np.zeros(kb.schemata[index].shape), None) for index in idle}
    return write_schemata(kb.with_tables(uniform | dict(tables)), heading)


def _six_digits(number: float) -> float:
    return significant(number, 6)
