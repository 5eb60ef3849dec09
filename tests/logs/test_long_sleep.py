"""A fitted mote's sleep fits 32 bits of milliseconds, however slowly its log changes."""

import re

import numpy as np
import pytest

from tests.support import run


@pytest.mark.slow
def test_a_weekly_log_gives_no_sleep_over_seven_weeks(tmp_path):
    weeks = np.arange(8000)
    wet = weeks // 500 % 2
    levels = 10 + 50 * wet + np.random.default_rng(0).integers(9, size=len(weeks))
    rows = zip(weeks * 604_800, levels, np.where(wet, "wet", "dry"), strict=True)
    lines = ["seconds,level,soil", *(",".join(map(str, row)) for row in rows)]
    (tmp_path / "log.csv").write_text("\n".join(lines) + "\n")
    fit = ["--infer", "soil", "--time", "seconds", "--budget", "0.2", "-o", tmp_path / "fit"]
    assert run("fit", tmp_path / "log.csv", *fit).returncode == 0
    assert run("compile", tmp_path / "fit/mdrgen.toml", "-o", tmp_path / "c").returncode == 0
    longest = re.search(r"_LONGEST_SLEEP (\d+)u", (tmp_path / "c/soil.h").read_text())
    assert 1 < int(longest[1]) <= 7
