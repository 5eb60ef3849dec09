"""Units, periods and devices: a log gives the right rounds, or a message that names an option."""

import numpy as np
import pandas as pd
import pytest

import mdrgen
from mdrgen.common.errors import InputError
from mdrgen.learn.read.log import read_log
from mdrgen.learn.read.options import LogOptions
from tests.logs.test_replay_time import DEPLOYMENT, SCHEMATA
from tests.support import needs, run

START = pd.Timestamp("2026-05-04")


def write(tmp_path, table, name="log.csv"):
    pd.DataFrame(table).to_csv(tmp_path / name, index=False)
    return tmp_path / name


def read(path, label="state", time="time", **options):
    return read_log([path], [label], LogOptions.of(time=time, **options), label=label)


def stamps(seconds):
    return (START + pd.to_timedelta(np.asarray(seconds), "s")).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def states(log, name="state"):
    names, rows = log.own_states(name)
    return np.array([*names, ""])[rows]


def rows_at(times, on=None, name="time"):
    on = np.arange(len(times)) // 20 % 2 if on is None else on
    noise = np.random.default_rng(1).normal(size=len(times))
    return {name: times, "x": (10 * on + noise).round(2), "state": np.where(on, "on", "off")}


@pytest.mark.parametrize(
    ("name", "first", "step", "unit", "period"),
    [
        ("micros", 1200, 100_000, None, 0.1),
        ("Time [µs]", 0, 250, None, 0.00025),
        ("t_ns", 0, 5e6, None, 0.005),
        ("elapsedMs", 0, 16, None, 0.016),
        ("timems", 0, 16, "s", 0.016),
        ("time (min)", 0, 5, None, 300),
        ("Time/h", 0, 0.25, None, 900),
        ("seconds", 36_500, 0.5, None, 0.5),
        ("time", 36_500, 0.5, None, 0.5),
        ("time", 46_054, 1 / 1440, "d", 60),
        ("timestamp", 0, 16, "ms", 0.016),
        ("timestamp", 1.77e9, 2, None, 2),
        ("time", 1.77e15, 2e4, None, 0.02),
    ],
)
def test_a_stated_unit_wins(tmp_path, name, first, step, unit, period):
    path = write(tmp_path, rows_at(first + step * np.arange(60), name=name))
    assert read(path, time=name, time_unit=unit).period == period


def test_a_unit_may_stand_below_the_name(tmp_path):
    (path := tmp_path / "log.csv").write_text("time,state\n(ms),()\n0,a\n4,b\n8,a\n")
    assert read(path).period == 0.004


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("timestamp", {}, "log.csv:2: '0' in column 'timestamp' has no unit.* --time-unit"),
        ("uptime", {}, "--time-unit"),
        ("time [10 ms]", {}, "--time-unit"),
        ("logger's time", {}, "--time-unit"),
        ("timestamp", {"time_unit": "weeks"}, "--time-unit must be"),
        ("time", {"period": "5"}, "--period must be a duration"),
        ("time", {"period": "5s", "time": None}, "--period needs --time"),
        ("time", {"blank": "off"}, "--blank must be COLUMN=STATE"),
        ("time", {"hold_out_by": "cow"}, "no column 'cow'"),
    ],
)
def test_what_is_not_stated_is_asked_for(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, rows_at(16 * np.arange(60), name=name)), **{"time": name} | options)


def test_a_spreadsheets_days_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(InputError, match="--time-unit"):
        read(write(tmp_path, rows_at(46_054 + np.arange(60) / 144)))


def test_the_newest_row_may_come_first(tmp_path):
    table = pd.DataFrame(rows_at(stamps(20 * np.arange(90))))
    log = read(write(tmp_path, table[::-1]))
    assert (log.period, log.fresh.sum(), log.row_place(0).line) == (20, 1, 91)
    assert log.numbers("x").tolist() == table.x.tolist()


def test_recordings_that_each_start_at_zero_keep_their_rows(tmp_path):
    log = read(write(tmp_path, rows_at(np.tile(np.arange(50) * 0.005, 6))))
    assert (len(log), log.period, log.fresh.sum()) == (300, 0.005, 6)


_EVENT = np.arange(900) % 300 >= 270
UNEVEN = {
    "faster in events": (np.cumsum(np.r_[0, np.where(_EVENT, 60, 600)[:-1]]), _EVENT),
    "twice as fast": (np.cumsum(np.r_[0, np.where(_EVENT, 60, 120)[:-1]]), _EVENT),
    "slower when idle": (np.cumsum(np.r_[0, np.where(_EVENT, 600, 60)[:-1]]), ~_EVENT),
    "hourly, then raw": (np.r_[np.arange(-200, 0) * 3600, np.arange(700) * 60], _EVENT),
    "packets twice": (np.arange(900) // 2 * 60, _EVENT),
    "packets three times": (np.arange(900) // 3 * 60 + np.arange(900) % 3 / 10, _EVENT),
}


@pytest.mark.parametrize("kind", UNEVEN)
def test_uneven_rows_need_a_period_and_then_agree_with_pandas(tmp_path, kind):
    seconds, on = UNEVEN[kind]
    table = pd.DataFrame(rows_at(stamps(seconds), on))
    table["x"] = table.groupby("time").x.transform("first")
    with pytest.raises(InputError, match=r"not evenly spaced.* --period"):
        read(write(tmp_path, table))
    log = read(tmp_path / "log.csv", period="1min")
    expected = table.set_index(pd.to_datetime(table.time)).state.resample("1min").last().ffill()
    assert (log.period, log.fresh.sum()) == (60, 1)
    assert states(log)[: len(expected)].tolist() == expected.tolist()
    assert len(log) - len(expected) < 10


def test_a_recording_that_is_shorter_than_the_period_is_one_round(tmp_path):
    log = read(write(tmp_path, rows_at(np.tile(np.arange(20) / 100, 3))), period="9h")
    assert (len(log), log.period) == (3, 9 * 3600)


def test_a_coarse_clock_keeps_its_rows_under_their_period(tmp_path):
    table = rows_at(stamps(np.arange(200) // 10))
    log = read(write(tmp_path, table), period="100ms")
    assert (log.period, log.fresh.sum(), log.numbers("x").tolist()) == (0.1, 1, [*table["x"]])


@pytest.mark.parametrize(("tick", "rate"), [(1, 10), (1, 2.5), (1, 1.3), (60, 6)])
def test_a_coarse_clock_gives_the_mean_step(tmp_path, tick, rate):
    table = rows_at(stamps(np.arange(3, 800) // rate * tick))
    log = read(write(tmp_path, table))
    assert log.period == pytest.approx(tick / rate, rel=0.01)
    assert (log.fresh.sum(), log.numbers("x").tolist()) == (1, [*table["x"]])
    assert len(read_log([tmp_path / "log.csv"], ["x"], recorded=log.options)) == len(log)


def test_a_coarse_clock_hides_no_faster_logging_in_events(tmp_path):
    seconds = np.cumsum(np.where(_EVENT, 0.05, 0.5)) // 1
    with pytest.raises(InputError, match="--period"):
        read(write(tmp_path, rows_at(stamps(seconds), _EVENT)))


def test_rows_in_no_order_are_sorted(tmp_path):
    table = pd.DataFrame(rows_at(stamps(20 * np.arange(90))))
    log = read(write(tmp_path, table.sample(frac=1, random_state=0)))
    assert (log.period, log.fresh.sum(), log.numbers("x").tolist()) == (20, 1, [*table.x])


_STARTS = np.cumsum(np.random.default_rng(4).integers(700, 1700, 10)) * 30
_BURSTS, _IN_BURST = (_STARTS[:, None] + np.arange(50) * 30).ravel(), np.arange(500) % 50


@pytest.mark.parametrize("delay", [0, 2])
def test_a_row_for_each_change_is_not_taken_for_separate_recordings(tmp_path, delay):
    path = write(tmp_path, rows_at(stamps(_BURSTS), (delay <= _IN_BURST) & (_IN_BURST < 30)))
    with pytest.raises(InputError, match=r"not evenly spaced.* --period"):
        read(path)
    log = read(path, period="30s")
    assert (len(log), log.fresh.sum()) == (np.ptp(_BURSTS) // 30 + 1, 1)
    assert np.sum(states(log) == "on") == 10 * (30 - delay)


@pytest.mark.parametrize("on", [np.arange(500) // 50 % 2, abs(_IN_BURST - 25) < 10])
def test_separate_recordings_start_afresh(tmp_path, on):
    log = read(write(tmp_path, rows_at(stamps(_BURSTS), on)))
    assert (len(log), log.fresh.sum()) == (500, 10)


def long_form(series, names=("entity_id", "state", "last_changed")):
    return pd.concat(
        pd.DataFrame(dict(zip(names, (name, values, stamps(seconds)), strict=True)))
        for name, (seconds, values) in series.items()
    )


def changes_only(seed, statistics=0):
    """A shower, and a sensor that reports often only while it runs."""
    rng = np.random.default_rng(seed)
    edges = np.cumsum([0, *np.ravel([rng.uniform(2e4, 5e4, 9), rng.uniform(600, 1200, 9)], "F")])
    busy = [np.arange(on, off + 600, 30) for on, off in edges[1:].reshape(-1, 2)]
    seconds = np.sort(np.concatenate([*busy, np.arange(-3600 * statistics, edges[-1], 3600)]))
    humidity = np.where(np.searchsorted(edges, seconds, "right") % 2, 50, 85)
    series = {
        "sensor.humidity": (seconds, humidity + rng.normal(size=len(seconds)).round(1)),
        "switch.shower": (edges, np.resize(["off", "on"], len(edges))),
    }
    return long_form(series), np.diff(edges)[1::2].sum()


@pytest.mark.parametrize("statistics", [0, 3000])
def test_a_log_of_changes_goes_on_an_even_grid(tmp_path, statistics):
    table, running = changes_only(0, statistics)
    log = read(write(tmp_path, table), "switch.shower", "last_changed")
    on = states(log, "switch.shower") == "on"
    assert (log.period, log.fresh.sum(), np.sum(np.diff(on))) == (30, 1, 18)
    assert on.sum() * 30 == pytest.approx(running, rel=0.02)
    assert 0.02 < on.mean() < 0.03


def test_the_grid_is_fine_enough_for_short_spells(tmp_path):
    opened = np.ravel([np.arange(8) * 5000 + 7, np.arange(8) * 5000 + 27], "F")
    series = {"temp": (np.arange(140) * 300, 20), "door": (opened, ["on", "off"] * 8)}
    log = read(write(tmp_path, long_form(series)), "door", "last_changed")
    assert (log.period, np.sum(states(log, "door") == "on")) == (20, 8)


def test_polled_readings_keep_their_rounds_through_jitter_and_a_pause(tmp_path):
    seconds = np.r_[0:50, 900:950] * 60 + np.random.default_rng(2).uniform(-0.4, 0.4, 100)
    series = {"x": (seconds, np.arange(100)), "door": (seconds + 1, ["on", "off"] * 50)}
    log = read(write(tmp_path, long_form(series, ("sensor", "value", "time"))), "door")
    assert (log.numbers("x").tolist(), log.fresh.sum()) == (list(range(100)), 2)


def two_motes(name, devices, stagger):
    seconds = np.arange(240) // 2 * 600 + np.arange(240) % 2 * stagger
    return rows_at(stamps(seconds)) | {name: np.resize(devices, 240)}


@pytest.mark.parametrize(
    ("name", "devices", "stagger"),
    [
        ("node", [41, 7], 300),
        ("addr", [3, 9], 300),
        ("where", ["shed", "barn"], 300),
        ("unit", [1, 2], 0),
    ],
)
def test_devices_whose_rows_alternate_are_kept_apart(tmp_path, name, devices, stagger):
    table = two_motes(name, devices, stagger)
    with pytest.raises(InputError, match=f"--hold-out-by '{name}'"):
        read(write(tmp_path, table))
    log = read(tmp_path / "log.csv", hold_out_by=name)
    assert (log.period, np.flatnonzero(log.fresh).tolist()) == (600, [0, 120])
    assert (log.groups.tolist(), name in log.names) == ([0] * 120 + [1] * 120, False)
    assert log.numbers("x").tolist() == [*table["x"][::2], *table["x"][1::2]]


def test_a_device_that_seldom_reports_is_not_mixed_in(tmp_path):
    table = rows_at(np.arange(400)) | {"node": np.resize([*"aaaaaaaaab"], 400)}
    with pytest.raises(InputError, match="--hold-out-by 'node'"):
        read(write(tmp_path, table))


def test_a_column_of_whole_numbers_named_sensor_is_no_device(tmp_path):
    counts = np.random.default_rng(5).integers(500, 520, 400)
    assert len(read(write(tmp_path, rows_at(np.arange(400)) | {"sensor": counts}))) == 400


@pytest.mark.parametrize("stagger", [0, 1])
def test_a_label_may_stand_beside_every_series(tmp_path, stagger):
    rows = np.arange(300)
    table = {"time": rows // 3 * 60 + rows % 3 * stagger, "signal": np.resize([*"abc"], 300)}
    log = read(write(tmp_path, table | {"value": rows, "state": rows // 30 % 2}))
    assert (log.period, log.numbers("c").tolist()) == (60, rows[2::3].tolist())


def test_a_noisy_sensor_of_states_is_no_device(tmp_path):
    wind = np.random.default_rng(3).choice(["N", "E", "S", "W"], 240)
    assert len(read(write(tmp_path, rows_at(np.arange(240)) | {"wind": wind}))) == 240


def test_series_and_values_with_a_label_beside_one_of_them(tmp_path):
    stove = pd.DataFrame({"series": "stove", "time": range(4), "value": 90, "state": [*"abba"]})
    log = read(write(tmp_path, pd.concat([stove, stove.assign(series="room", value=20, state="")])))
    assert (log.numbers("stove").tolist(), log.numbers("room").tolist()) == ([90] * 4, [20] * 4)
    assert states(log).tolist() == [*"abba"]


def test_influxdb_tables_may_have_tags_of_their_own(tmp_path):
    def table(field, tags, values):
        rows = (f",,0,{t},{v},{field},m,{','.join(tags.values())}" for t, v in enumerate(values))
        header = f",result,table,time,_value,_field,_measurement,{','.join(tags)}"
        return "\n".join(["#group,false", header, *rows, "", ""])

    (path := tmp_path / "log.csv").write_text(
        table("rh", {"zone": "bath"}, [1, 2, 3])
        + table("rh", {"zone": "hall"}, [4, 5, 6])
        + table("state", {"by": "me", "zone": "bath"}, "aba")
    )
    log = read(path)
    assert (log.numbers("hall.rh").tolist(), states(log).tolist()) == ([4, 5, 6], [*"aba"])
    log = read(path, hold_out_by="zone")
    assert (log.numbers("rh").tolist(), "".join(states(log))) == ([1, 2, 3, 4, 5, 6], "aba")
    with pytest.raises(InputError, match=r"'bath\.rh', 'hall\.rh', or give --hold-out-by 'zone'"):
        read(path, "rh")


def test_a_given_model_is_fitted_at_its_own_period(tmp_path):
    (tmp_path / "m.kb").write_text(SCHEMATA)
    (tmp_path / "d.toml").write_text(DEPLOYMENT)
    leak = np.arange(40) // 10 % 2
    log = write(tmp_path, {"t": np.arange(40) * 60, "wet": leak, "leak": leak})
    fit = mdrgen.fit_logs(log, deployment=tmp_path / "d.toml")
    assert (fit.period, fit.rows) == (10, 240)


@needs("cc")
def test_replay_reads_a_later_log_as_fit_read_the_first(tmp_path):
    table = pd.DataFrame(two_motes("мот", ["a", "b"], 0)).assign(time=np.arange(240) // 2 * 16)
    table = table.rename(columns={"time": "tick"}).replace("off", "")
    table.loc[5, "x"] = 77
    table.to_csv(log := tmp_path / "log.csv", index=False, encoding="cp1251")
    options = "--time tick --time-unit ms --hold-out-by мот --encoding cp1251 --missing x=77"
    options += " --blank state=off --infer state"
    assert "a period of 16ms" in run("fit", log, *options.split(), "-o", tmp_path).stdout
    build = mdrgen.compile_deployment(mdrgen.load_deployment(tmp_path / "mdrgen.toml"))
    mdrgen.write_output(build, tmp_path / "c")
    replay = mdrgen.replay_log(tmp_path / "c", log)
    assert (replay.period, replay.fresh_starts, replay.rounds) == (0.016, 2, 240)
    assert replay.agents[0].scores[0].label_rows == 240
    assert "'77.0' in column 'x' was taken for a marker" in replay.notes[0]
    table[::2].drop(columns="мот").to_csv(log, index=False)
    assert mdrgen.replay_log(tmp_path / "c", log).fresh_starts == 1
