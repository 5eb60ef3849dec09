"""A split of requests about doubles a table, so a large table takes one only if it saves much."""

import pytest

from benchmarks.fleet import write_grid
from mdrgen import load_deployment
from mdrgen.network.problem.requests import UNSPLIT
from mdrgen.network.search.requests import splits
from mdrgen.project.compiler import solve_posed
from mdrgen.project.deployment.problems import posed_problems


def rooms(tmp_path, temp_cost=4):
    """Return the problems of a room at the edge of a grid, and of one in its middle."""
    path = write_grid(tmp_path, 5, 5)
    path.write_text(path.read_text().replace("cost = 4", f"cost = {temp_cost}"))
    posed = list(posed_problems(load_deployment(path)))
    return posed[1], posed[12]


@pytest.mark.slow
def test_a_modest_saving_splits_a_small_table_and_not_a_large_one(tmp_path):
    edge, middle = rooms(tmp_path)
    assert solve_posed(edge).requests != UNSPLIT
    kept = solve_posed(middle)
    least = min(split.least_cost for split in splits(middle)[0])
    assert kept.requests == UNSPLIT
    assert 1.1 < kept.certificate.expected_cost / least <= 1.2


@pytest.mark.slow
def test_a_large_saving_splits_a_large_table(tmp_path):
    _, middle = rooms(tmp_path, temp_cost=40)
    assert solve_posed(middle).requests != UNSPLIT
