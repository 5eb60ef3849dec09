"""What must hold of a diagram whatever the model's numbers are."""

from mdrgen.backend.table.controller import state_diagrams
from mdrgen.backend.table.silence import fewest_silences
from mdrgen.common.errors import CheckError
from mdrgen.network.problem.problem import Problem
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, Node


def check_structure(problem: Problem, diagram: Diagram) -> None:
    """Raise `CheckError` unless every walk ends, reads no sensor twice, and can bear silence."""
    parts = state_diagrams(problem, diagram)
    _check_answers(problem, diagram, len(parts))
    for part in parts:
        _check_shape(problem, part)
        _check_paths(problem, part)


def _check_paths(problem: Problem, diagram: Diagram) -> None:
    # For each node, over all paths to it: the sensors read on any, and the peers heard on all.
    read_before = {diagram.root: 0}
    heard_before = {diagram.root: 0}
    silences = {} if problem.most_silent is None else fewest_silences(diagram)
    for ref in range(diagram.root, -1, -1):
        if ref not in read_before:
            continue
        node, read, heard = diagram.nodes[ref], read_before.pop(ref), heard_before.pop(ref)
        sensor = problem.sensors[node.sensor]
        if read >> node.sensor & 1:
            raise _unsound(f"a path reads {sensor.variable} twice")
        peer = 0 if sensor.peer is None else 1 << sensor.peer
        at_limit = problem.most_silent is not None and silences[ref] >= problem.most_silent
        _check_silence(problem, node, at_limit, replied=bool(heard & peer))
        for index, child in enumerate(node.children):
            if child >= 0:
                now_heard = heard | peer if index < len(node.branches) else heard
                read_before[child] = read_before.get(child, 0) | read | 1 << node.sensor
                heard_before[child] = heard_before.get(child, now_heard) & now_heard


def _unsound(cause: str) -> CheckError:
    return CheckError(f"the table is unsound: {cause}")


def _check_shape(problem: Problem, diagram: Diagram) -> None:
    lowest = IMPOSSIBLE - len(diagram.answers)
    if not lowest <= diagram.root < len(diagram.nodes):
        raise _unsound("its root is no node or answer")
    for ref, node in enumerate(diagram.nodes):
        if not 0 <= node.sensor < len(problem.sensors):
            raise _unsound(f"node {ref} reads sensor {node.sensor}, of {len(problem.sensors)}")
        if len(node.branches) != problem.arities[node.sensor]:
            raise _unsound(
                f"node {ref} has {len(node.branches)} branches for the "
                f"{problem.arities[node.sensor]} states of {problem.sensors[node.sensor].variable}"
            )
        if max(node.children) >= ref or min(node.children) < lowest:
            raise _unsound(f"a branch of node {ref} leads back, or nowhere")


def _check_answers(problem: Problem, diagram: Diagram, states: int) -> None:
    promise, columns, highest = problem.promise, problem.answer_columns, problem.highest_answer
    runs = () if promise.decides else problem.distributions
    for answer in diagram.answers:
        codes = answer[:1] if problem.remembers else answer
        if len(answer) != columns or not all(0 <= number <= highest for number in codes):
            raise _unsound(f"answer {answer} is not {columns} number(s) from 0 to {highest}")
        if problem.remembers:
            _, sleep, state = answer
            if not (1 <= sleep <= problem.settings.longest_sleep and 0 <= state < states):
                raise _unsound(f"answer {answer} has a sleep or a state of memory out of range")
        if any(sum(answer[run.start : run.stop]) != promise.scale for run in runs):
            raise _unsound(f"the states in answer {answer} do not sum to {promise.scale}")


def _check_silence(problem: Problem, node: Node, at_limit: bool, replied: bool) -> None:
    """A mote with a `period` or `rules` may end any silence with MDR_NO_READING: no answer.

    With a period and limits on errors, it may also have a fallback for a sensor that never fails
    in the model. A promise about each reading would not be checked there, so it allows none.
    """
    sensor, periodic = problem.sensors[node.sensor], problem.settings.period is not None
    can_be_silent = sensor.failure > 0 or (problem.loss(node.sensor) > 0 and not replied)
    if can_be_silent and node.silent is None and not (at_limit or periodic or problem.rules):
        raise _unsound(f"{sensor.variable} can be silent where there is no branch for that")
    may_fall_back = periodic and not problem.promise.per_reading
    if node.silent is not None and not (problem.may_be_silent(node.sensor) or may_fall_back):
        raise _unsound(f"it has a branch for the silence of {sensor.variable}, which never fails")
