"""Motes that remember and sleep, beside the best hand-tuned loop and a floor under any controller.

Costs are for one round, sleeping rounds included. Flash and RAM come from a Cortex-M0 image that
calls `NAME_step`, less the same image without the call. The last figures are the worst with any
one sensor dead, and `most_silent = 0` gives the mote that has no fallbacks for that.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import print_table
from benchmarks.time_peers import floor, hand_tuned
from benchmarks.timing import mdrgen
from mdrgen import compile_deployment, load_deployment, read_output, write_output
from mdrgen.backend.table.decode import decode
from mdrgen.check.verify.agents import c_agents
from mdrgen.check.verify.measure import flash_bytes, step_call
from mdrgen.check.verify.targets import installed_target
from mdrgen.network.certify.controller import measure_controller
from mdrgen.program.promise import ErrorLimits
from tests.common.networks import SHARED
from tests.common.time_models import random_time_model

_HEADERS = (
    "case",
    "misses",
    "false alarms",
    "cost",
    "floor",
    "hand-tuned",
    "states",
    "flash",
    "without fallbacks",
    "one dead: most misses",
    "most cost",
    "RAM",
    "CPU seconds",
)


def row(name: str, deployment: Path, folder: Path) -> list[object]:
    ran = mdrgen("compile", deployment, "-o", folder)
    build = read_output(folder)
    problem, solution = build.motes[0].problem, build.motes[0].solution
    assert problem and solution and solution.certificate.long_run
    assert isinstance(problem.promise, ErrorLimits)
    (agent,) = c_agents(folder, build)
    limits = problem.promise.state_limits(problem.inferred_states)
    rates, cost = solution.certificate.error_rates, solution.certificate.expected_cost
    least, loop = floor(problem, limits), hand_tuned(problem, limits)
    bare, diagram = folder.with_suffix(".bare"), decode(solution.table, problem)
    write_output(compile_deployment(load_deployment(deployment, {"most_silent": 0})), bare)
    outages = [
        run
        for dead in problem.outages
        for run in measure_controller(problem.without(dead), diagram)
    ]
    return [
        name,
        *(f"{rates[state]:.4g} of {limits[state]:g}" for state in (1, 0)),
        f"{cost:.3f}",
        f"{least:.3f} (+{cost / least - 1:.1%})" if least else "-",
        f"{loop.cost:.3f} ({loop.cost / cost:.1f}x)" if loop else "none keeps the limits",
        solution.certificate.long_run.states,
        _flash(folder),
        _flash(bare),
        f"{max(each.error_rates[1] for each in outages):.3f}",
        f"{max(each.expected_cost for each in outages):.1f}",
        agent.memory_bytes,
        f"{ran.cpu_seconds:.1f}",
    ]


def _flash(folder: Path) -> int:
    (agent,) = c_agents(folder, read_output(folder))
    return flash_bytes(installed_target("cortex-m0"), step_call(agent, folder))


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--seeds", type=int, nargs="*", default=[900, 901, 902, 905])
    options.add_argument("--match", default="", help="run only cases with this in their name")
    chosen = options.parse_args()
    with TemporaryDirectory() as temporary:
        work = Path(temporary)
        cases = {path.stem: path for path in sorted(SHARED.glob("benchmarks/time/*.toml"))}
        for seed in chosen.seeds:
            nuisances = int(seed % 3 == 2)
            model = random_time_model(seed, nuisances, sensors=3 + seed % 2)
            name = f"seed {seed}{', with a nuisance' if nuisances else ''}"
            cases[name] = model.write(work / f"model{seed}")
        rows = (
            row(name, path, work / f"out{index}")
            for index, (name, path) in enumerate(cases.items())
            if chosen.match in name
        )
        print_table(_HEADERS, rows)


if __name__ == "__main__":
    main()
