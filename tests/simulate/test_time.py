"""`simulate` under limits on errors, with and without time."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from mdrgen.check.simulate import simulate_output
from mdrgen.cli.main import main
from mdrgen.common.errors import CheckError
from mdrgen.program.significance import exceeds_in_stretches
from tests.verify.deployments import (
    PLAIN,
    PUMP,
    SIGNALS,
    compiled,
    controller,
    controller_of_a_signal,
    controllers_with_peers,
    recorded_as,
    wrap_step,
    written,
)


def accurate(more="", agents=PLAIN):
    return compiled(f"accuracy = 0.8\n{more}", PUMP, agents)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        controller,
        controller_of_a_signal,
        controllers_with_peers,
        lambda: compiled("accuracy = 0.84", PUMP, PLAIN),
        lambda: accurate(agents=SIGNALS),
        lambda: accurate("most_silent = 0", PLAIN.replace("scale = 10", "scale = 10, cost = 0")),
    ],
    ids=["alone", "a signal", "peers", "a group", "signals", "most_silent"],
)
def test_a_long_run_shows_each_figure_of_the_certificate(tmp_path, build):
    (table,) = simulate_output(written(build(), tmp_path), rounds=500_000).tables
    assert table.tested
    for figure in table.figures:
        rare = figure.name in ("false alarms", "95th-percentile delay")
        assert figure.observed == pytest.approx(figure.certified, rel=0.35 if rare else 0.09), (
            figure
        )


def test_the_image_runs_as_the_agents_do_over_a_bad_radio(tmp_path):
    folder = written(controllers_with_peers(), tmp_path)
    rough = {"rounds": 5000, "delay": 0.3, "duplicate": 0.3, "dead": ["meter_attic"]}
    own, image = (simulate_output(folder, fleet=form, **rough) for form in (False, True))
    assert (own.tables, own.traffic) == (image.tables, image.traffic)
    assert not own.tables[0].tested
    assert own.decisions < 5000


def test_a_short_run_says_how_long_a_test_would_take(tmp_path):
    done = CliRunner().invoke(
        main, ["simulate", str(written(controller(), tmp_path)), "--rounds=9"]
    )
    assert done.exit_code == 0, done.output
    assert "95th-percentile delay (true)" in done.output
    assert "would test them" in done.output


def test_a_controller_that_oversleeps_is_caught(tmp_path):
    folder = written(controller(), tmp_path)
    wrap_step(folder, "cellar", after="result->sleep += result->decision")
    with pytest.raises(CheckError, match=r"cellar, round [\d,]+: the C does not follow"):
        simulate_output(folder, rounds=5000)


@pytest.mark.parametrize("wrong", ["error rate when .*=true", "cost", "wakes"])
def test_a_certificate_that_flatters_a_controller_is_caught(tmp_path, wrong):
    true = controller().motes[0].solution.certificate
    changes = {
        "cost": {"expected_cost": 0.8 * true.expected_cost},
        "wakes": {"long_run": replace(true.long_run, wakes=0.8 * true.long_run.wakes)},
    }.get(wrong, {"error_rates": (true.error_rates[0], 0.6 * true.error_rates[1])})
    with pytest.raises(CheckError, match=f"its {wrong} is"):
        simulate_output(written(recorded_as(controller(), **changes), tmp_path), rounds=500_000)


def test_a_certificate_that_flatters_a_table_is_caught(tmp_path):
    flattered = recorded_as(accurate(), error_rates=(1.0, 0.2))
    with pytest.raises(CheckError, match="its error rate when worn=true is"):
        simulate_output(written(flattered, tmp_path))


@pytest.mark.parametrize("spells", [0.05, 0.3, 1, 10])
def test_rare_long_spells_with_a_few_errors_each_are_no_false_failure(spells):
    """Each spell has 10 errors and lasts 500 rounds on average, so short ones look bad."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(spells, (2000, 400))
    for count, rounds in zip(counts, rng.gamma(counts, 490) + 10 * counts, strict=True):
        assert not exceeds_in_stretches(10.0 * count, rounds, 0.02)
