"""Queries a model for exact posteriors, and exports its ground network for other tools."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from mdrgen.common.collector import uncollected
from mdrgen.common.errors import InputError, Place
from mdrgen.network.formats import write_bif
from mdrgen.network.formats.dot_writer import write_dot
from mdrgen.network.model.combinations import tabular
from mdrgen.network.model.inference import marginals
from mdrgen.network.model.network import Network
from mdrgen.project.deployment.agents import wanted
from mdrgen.project.deployment.entry import Entry
from mdrgen.project.deployment.lasts import with_lasts
from mdrgen.project.deployment.load import Given, Opened, in_the_long_run, open_any, read_given
from mdrgen.project.deployment.states import state_of
from mdrgen.project.output import refuse_inputs, replace_file


@uncollected()
def query_model(
    model: object, infer: Sequence[str] = (), given: Given = ()
) -> dict[str, dict[str, float]]:
    """Return {variable: {state: probability}} for each `X` or `X=s`; by default, every variable.

    `model` is a deployment, schemata or network file, a `Network`, or a pgmpy or pyAgrum model.
    `given` adds to a deployment's `[given]`.
    """
    opened = open_any(model)
    names = opened.names
    listed = Entry(infer if isinstance(infer, str) else list(infer), ("infer",))
    asked = list(wanted(listed, names, {}))
    variables = list(dict.fromkeys(each.variable for each in asked) or names.variables())
    known = read_given(opened.source, names, given)
    network = _with_time(opened, variables, known)
    network, states = in_the_long_run(opened.source, network, known, [a.variable for a in asked])
    posteriors = marginals(network, variables, states)
    whole = {
        name: dict(zip(network[name].states, posteriors[name].tolist(), strict=True))
        for name in variables
    }
    answer: dict[str, dict[str, float]] = {}
    for each in asked:
        variable, shown = network[each.variable], whole[each.variable]
        if each.state is not None:
            state = variable.states[state_of(replace(each.entry, value=each.state), variable)]
            shown = {state: shown[state]}
        answer.setdefault(each.variable, {}).update(shown)
    return answer or whole


@uncollected()
def export_model(model: object, path: str | PathLike[str]) -> Network:
    """Write the whole ground network as BIF or DOT, and return it. `[given]` is no part of it."""
    path = Path(path)
    drawing = path.suffix.lower() in (".dot", ".gv")
    if path.suffix.lower() != ".bif" and not drawing:
        raise InputError("must end in .bif, or in .dot for Graphviz", Place(str(path)))
    opened = open_any(model)
    refuse_inputs([path], opened.source.files)
    network = _with_time(opened, opened.names.variables())
    network, _ = in_the_long_run(opened.source, network, {}, ())
    network = network if drawing else tabular(network)
    replace_file(path, write_dot(network) if drawing else write_bif(network))
    return network


def _with_time(opened: Opened, variables: Iterable[str], given: Collection[str] = ()) -> Network:
    top, names = opened.source.top, opened.names
    period = top.get("period").seconds() if top.get("period") else None
    return with_lasts(opened.history(variables, given), top.get("lasts"), names, period)
