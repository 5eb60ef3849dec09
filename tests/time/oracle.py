"""Judges a controller from its generated C and a model's plain arrays, with none of mdrgen."""

import ctypes
from itertools import product
from pathlib import Path
from shutil import copy

import numpy as np

from tests.codegen.builds import tool

_READ = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint, ctypes.c_void_p)
_NO_VALUE = -(2**31)
_NO_READING = 1


def stepper(folder):
    """Return step(memory bytes, raw values) -> (decision, sleep, next memory, inputs read).

    After MDR_NO_READING the decision is None, and the mote wakes in the next round.
    """
    tool(folder, "gcc", "-shared", "-fPIC", "-O1", "mote.c", "-o", "mote.so")
    library = ctypes.CDLL(str(folder / "mote.so"))

    def step(memory, raw):
        read, kept, result = [], ctypes.create_string_buffer(memory, 4), (ctypes.c_uint8 * 8)()
        callback = _READ(lambda index, _: read.append(index) or raw[index])
        status = library.mote_step(kept, callback, None, result)
        assert len(read) == len(set(read)) and status in (0, _NO_READING)
        return (None, 1, kept.raw, read) if status else (result[0], result[1], kept.raw, read)

    return step


def _readings(model):
    """Yield each combination of raw values, with its chance in each hidden state."""
    each = [
        [(state, (1 - sensor.failure) * column) for state, column in enumerate(sensor.table.T)]
        + [(_NO_VALUE, np.full(len(sensor.table), sensor.failure))] * bool(sensor.failure)
        for sensor in model.sensors
    ]
    for combination in product(*each):
        raw, chances = zip(*combination, strict=True)
        if (joint := np.prod(chances, axis=0)).any():
            yield raw, joint


def exact_figures(model, folder):
    """Solve the chain of (memory, rounds left to sleep, standing answer, world), round by round."""
    step, moves, hidden = stepper(folder), model.moves, len(model.moves)
    states, edges = [(bytes(4), 0, 0)], []
    for source, (memory, left, said) in enumerate(states):
        ways = [((memory, left - 1, said), np.ones(hidden), 0.0, said)] if left else []
        for raw, chances in () if left else _readings(model):
            decision, sleep, following, read = step(memory, raw)
            cost = model.settings.get("wake_cost", 0) + sum(model.sensors[i].cost for i in read)
            last = said if decision is None else decision
            cost += model.settings.get("change_cost", 0) * (last != said)
            ways.append(((following, sleep - 1, last), chances, cost, decision))
        for state, chances, cost, decision in ways:
            if state not in states:
                states.append(state)
            edges.append((source, states.index(state), chances, cost, decision))
    matrix = np.zeros((len(states), hidden, len(states), hidden))
    for source, target, chances, *_ in edges:
        matrix[source, :, target] += chances[:, None] * moves
    size = len(states) * hidden
    system = np.eye(size) - matrix.reshape(size, size) + 1
    shares = np.linalg.solve(system.T, np.ones(size)).reshape(-1, hidden)

    found = dict.fromkeys(["cost", "wakes", "changes", "false_alarms"], 0.0)
    wrong = np.zeros(hidden)
    for source, target, chances, cost, decision in edges:
        flow, (_, left, said), answer = shares[source] * chances, states[source], states[target][2]
        found["cost"] += flow.sum() * cost
        found["wakes"] += flow.sum() * (not left)
        found["changes"] += flow.sum() * (answer != said)
        found["false_alarms"] += flow[model.truth == 0].sum() * (answer > said)
        wrong += flow * (model.truth != decision)
    rates = np.bincount(model.truth, wrong) / np.bincount(model.truth, shares.sum(axis=0))
    return found | {"false": rates[0], "true": rates[1]}


def simulated_figures(model, folder, rounds):
    """Run the C through that many rounds of a random world."""

    def braces(values):
        return repr(np.asarray(values, float).tolist()).replace("[", "{").replace("]", "}")

    def cumulative(table, width):
        return np.pad(table.cumsum(axis=1)[:, :-1], [(0, 0), (0, width - table.shape[1] + 1)],
                      constant_values=2)  # fmt: skip

    hidden, readings = len(model.moves), [cumulative(each.table, 4) for each in model.sensors]
    (folder / "model.h").write_text(
        f"#define ROUNDS {rounds}L\n#define HIDDEN {hidden}u\n"
        f"static const double MOVES[][HIDDEN] = {braces(cumulative(model.moves, hidden))};\n"
        f"static const double READINGS[][HIDDEN][4] = {braces(readings)};\n"
        f"static const double COSTS[] = {braces([each.cost for each in model.sensors])};\n"
        f"static const double FAILURES[] = {braces([each.failure for each in model.sensors])};\n"
    )
    copy(Path(__file__).with_name("world.c"), folder)
    tool(folder, "gcc", "-O2", "world.c", "-o", "world")
    counts = np.array(tool(folder, "./world").split(), float)
    (cost, wakes, changes, false_alarms, spells), delays = counts[:5], counts[9:]
    cost += wakes * model.settings.get("wake_cost", 0)
    cost += changes * model.settings.get("change_cost", 0)
    return {
        "cost": cost / rounds,
        "wakes": wakes / rounds,
        "changes": changes / rounds,
        "false_alarms": false_alarms / rounds,
        "false": counts[7] / counts[5],
        "true": counts[8] / counts[6],
        "detected": delays.sum() / spells,
        "mean_delay": delays @ np.arange(len(delays)) / delays.sum(),
        "p95_delay": int(np.searchsorted(delays.cumsum(), 0.95 * delays.sum())),
    }


def least_cost_of_two_states(model, limits, longest_sleep):
    """Try every controller with two states of memory, for two hidden states and one sensor."""
    (sensor,), moves = model.sensors, model.moves
    powers = [np.linalg.matrix_power(moves, count) for count in range(longest_sleep + 1)]
    actions = list(product((0, 1), range(1, longest_sleep + 1), (0, 1)))
    trees = list(product(actions, repeat=sensor.table.shape[1]))
    onward, paid = np.zeros((len(trees), 2, 2, 2)), np.zeros((len(trees), 2, 4))
    for index, leaves in enumerate(trees):
        paid[index, :, 0] = model.settings["wake_cost"] + sensor.cost * (len(set(leaves)) > 1)
        for (answer, sleep, following), chances in zip(leaves, sensor.table.T, strict=True):
            onward[index, :, following] += chances[:, None] * powers[sleep]
            paid[index, :, 1] += chances * sleep
            paid[index, :, 3 - answer] += chances * sum(powers[:sleep])[:, 1 - answer]
    pairs = np.array(list(product(range(len(trees)), repeat=2)))
    system = np.eye(4) - onward[pairs].reshape(-1, 4, 4) + 1
    # Where there are two long runs, each is also a controller of one state.
    single = np.abs(np.linalg.det(system)) > 1e-9
    shares = np.linalg.solve(system[single].transpose(0, 2, 1), np.ones(4))
    totals = np.einsum("cs,csf->cf", shares, paid[pairs[single]].reshape(-1, 4, 4))
    prior = np.array([moves[1, 0], moves[0, 1]]) / (moves[1, 0] + moves[0, 1])
    kept = (totals[:, 2:] / totals[:, 1:2] / prior <= limits).all(axis=1)
    return (totals[kept, 0] / totals[kept, 1]).min()
