"""One small log, as many loggers would write it, gives the same model and the same replay."""

import gzip
import re
import zipfile

import numpy as np
import pytest

import mdrgen
from mdrgen.common.errors import InputError
from tests.support import needs

pytestmark = needs("cc")

_RNG = np.random.default_rng(4)
ROWS = [
    (f"2026-03-01 {8 + n // 60:02}:{n % 60:02}:00", heater, f"{low + 6 * _RNG.random():.1f}")
    for n in range(120)
    for heater, low in [("on", 28) if n // 10 % 2 else ("off", 16)]
]
HEADER = "time,heater,temp"


def text(rows=ROWS, header=HEADER, form="{},{},{}"):
    return "".join(f"{line}\n" for line in [header, *(form.format(*row) for row in rows)] if line)


def every(step, column, cell):
    """Put a cell into every nth row."""
    return text(
        (*row[:column], cell, *row[column + 1 :]) if n % step == 3 else row
        for n, row in enumerate(ROWS)
    )


def midway(lines):
    return text(ROWS[:60]) + lines + text(ROWS[60:], "")


def workbook(path):
    cells = (
        "".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in row[:2])
        + (f"<c><v>{row[2]}</v></c>" if row in ROWS else '<c t="str"><v>temp</v></c>')
        for row in [("time", "heater"), *ROWS]
    )
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationships><Relationship Id="a" Type="{kind}/{{}}" Target="{{}}"/></Relationships>'
    sheets = f'<sheets><sheet name="log" sheetId="1" xmlns:r="{kind}" r:id="a"/></sheets>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", link.format("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", f"<workbook>{sheets}</workbook>")
        book.writestr("xl/_rels/workbook.xml.rels", link.format("worksheet", "log.xml"))
        rows = "".join(f"<row>{row}</row>" for row in cells)
        book.writestr("xl/log.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")


ONE_READING = [
    (t, n, v) for at, n in ((1, "heater"), (2, "temp")) for t, v in ((r[0], r[at]) for r in ROWS)
]
CHANGES = [reading for n, reading in enumerate(ONE_READING) if n >= 120 or n % 10 == 0]
TOA5 = '"TOA5","Shed","CR310"\n"TIMESTAMP","heater","temp"\n"TS","","Deg C"\n"","Smp","Avg"'
INFLUX = "#group,false,false,false,true\n,result,_time,_value,_field"

# Each log: its text, the rows with no temperature, and what a note must say.
LOGS = {
    "clean.csv": (text(), 0, ""),
    "sentinel.csv": (every(10, 2, "-127.00"), 12, r":5: '-127.00' .* marker .*\(12 in all"),
    "sentinel_rare.csv": (every(100, 2, "4294967295"), 2, r"marker .*\(2 in all"),
    "unavailable_label.csv": (every(10, 1, "unavailable"), 0, r":5: .*\(12 in all"),
    "unavailable_number.csv": (every(10, 2, "unknown"), 12, r":5: .*\(12 in all"),
    "overflow.csv": (every(100, 2, "ovf"), 2, r":5: 'ovf' .*\(2 in all"),
    "units.csv": (text(form="{},{},{} °C"), 0, ""),
    "units_starred.csv": (text(form="{},{},{} *C"), 0, ""),
    "open_thermistor.csv": (every(100, 2, "-273.15"), 2, r"marker .*\(2 in all"),
    "reboot_clock.csv": (
        text(
            ((n % 10 * 1000 + 60_000 * (n // 10 % 2), *r[1:]) for n, r in enumerate(ROWS)),
            "millis,heater,temp",
        ),
        0,
        "",
    ),
    "cut_line.csv": (text() + "2026-03-01 10:00:00,of", 0, ":122: passed over 1 damaged"),
    "cut_label.csv": (text(ROWS, "temp,heater", "{2},{1}") + "19.2,of", 0, ":122: passed over 1"),
    "reboot_banner.csv": (midway("ets Jun  8 2016\nrst:0x1,boot:0x13\n"), 0, ":62: passed over 2"),
    "reboot_zeros.csv": (midway("\0" * 500 + "09:00:00,off,18.4\n"), 0, ":62: passed over 1"),
    "reboot_glued.csv": (midway(f"2026-03-01 09:00:00,off,1{HEADER}\n"), 0, ":62: passed over 1"),
    "status_in_row.csv": (midway("09:00:00,off,17.0,Too high,was 3\n"), 0, ":62: passed over 1"),
    "no_header.csv": (text(header=""), 0, ""),
    "home_assistant.csv": (
        text(CHANGES, "entity_id,state,last_changed", "{1},{2},{0}"),
        0,
        "joined",
    ),
    "influx.csv": (text(ONE_READING, INFLUX, ",,{0},{2},{1}"), 0, "joined 240 readings"),
    "sparse_rows.csv": (text(form="{0},{1},\n{0}.5,,{2}"), 0, "joined 240 readings"),
    "toa5.dat": (text(ROWS, TOA5, '"{}","{}",{}'), 0, ":1: passed over 3"),
    "serial_monitor.csv": (
        text(ROWS, "08:00:00.120 -> heater,temp", "08:00:01.120 -> {1},{2}"),
        0,
        "",
    ),
    "comma_in_name.csv": (text(header='"Time, GMT (S/N: 1)",heater,temp'), 0, ""),
    "cp1252.csv": (text(form="{},{},{} °C").encode("cp1252"), 0, ""),
    "utf16.csv": (text().encode("utf-16"), 0, ""),
    "clean.csv.gz": (gzip.compress(text().encode()), 0, ""),
    "clean.xlsx": (workbook, 0, ""),
}


def written(folder, name, content):
    path = folder / name
    if callable(content):
        content(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """The C of the log with markers, which the clean log's model must equal but for them."""
    folder = tmp_path_factory.mktemp("heater")
    mdrgen.fit_logs(written(folder, "log.csv", LOGS["sentinel.csv"][0]), folder, infer="heater")
    build = mdrgen.compile_deployment(mdrgen.load_deployment(folder / "mdrgen.toml"))
    mdrgen.write_output(build, folder / "c")
    assert build.deployment.sensors["temp"].conversion.missing == (-1270,)
    return folder / "c"


def assert_clean_model(fit):
    (sensor,) = fit.sensors
    (threshold,) = sensor.thresholds
    assert (sensor.name, [own.name for own in fit.validation.classes]) == ("temp", ["off", "on"])
    assert 22 < float(threshold) <= 28


@pytest.mark.parametrize("name", LOGS)
def test_fit_gives_the_clean_logs_model(tmp_path, name):
    content, _, note = LOGS[name]
    columns = HEADER.split(",") if name == "no_header.csv" else ()
    fit = mdrgen.fit_logs(written(tmp_path, name, content), infer="heater", columns=columns)
    assert_clean_model(fit)
    assert fit.rows == (108 if name == "unavailable_label.csv" else 120)
    assert re.search(note, "\n".join(fit.notes))


@pytest.mark.parametrize(("before", "after"), [(b"", b"\xff" * 99), (b"r\x9c\x02 \xe0l\n", b"")])
def test_noise_does_not_garble_the_names_in_utf8(tmp_path, before, after):
    content = before + text(header="time,heater,Temp (°C)").encode() + after
    fit = mdrgen.fit_logs(written(tmp_path, "log.csv", content), infer="heater")
    assert [sensor.name for sensor in fit.sensors] == ["Temp (°C)"]


def test_a_label_that_was_cut_short_in_any_line_is_no_class(tmp_path, firmware):
    log = written(tmp_path, "log.csv", every(1000, 1, "of"))
    fit = mdrgen.fit_logs(log, infer="heater")
    assert_clean_model(fit)
    assert ":5: 'of' in column 'heater' was taken for no reading" in "\n".join(fit.notes)
    assert mdrgen.replay_log(firmware, log).agents[0].scores[0].label_rows == 119


@pytest.mark.parametrize("missing", [["1e6"], "1000000", [1e6]])
def test_a_missing_value_may_be_written_in_any_way(tmp_path, missing):
    log = written(tmp_path, "log.csv", every(10, 2, "1E+06"))
    fit = mdrgen.fit_logs(log, infer="heater", missing=missing, columns=HEADER)
    assert "marker of no reading (12 in all)" in "\n".join(fit.notes)


def test_too_many_names_are_blamed_on_the_option(tmp_path):
    log = written(tmp_path, "log.csv", text(header=""))
    with pytest.raises(InputError, match="the rows have 3 fields, but --columns gives 4 names"):
        mdrgen.fit_logs(log, infer="heater", columns=["time", "heater", "temp", "rh"])


def test_replay_reads_them_all_alike(tmp_path, firmware):
    logs = [written(tmp_path, name, LOGS[name][0]) for name in LOGS if name != "no_header.csv"]
    replay = mdrgen.replay_log(firmware, logs, rows_file=tmp_path / "rows.csv")
    assert (replay.passed, replay.rows) == (True, 120 * len(logs))
    rows = [line.split(",") for line in (tmp_path / "rows.csv").read_text().splitlines()[1:]]
    for index, log in enumerate(logs):
        answers = [row[3] for row in rows[120 * index : 120 * (index + 1)]]
        wrong = sum(answer != row[1] for answer, row in zip(answers, ROWS, strict=True))
        assert wrong <= LOGS[log.name][1], log.name
    assert replay.agents[0].statuses["MDR_NO_READING"] == sum(gaps for _, gaps, _ in LOGS.values())


def test_files_that_are_named_for_their_label(tmp_path, firmware):
    logs = [
        written(
            tmp_path, f"{label}.01.csv", text([r for r in ROWS if r[1] == label], "temp", "{2}")
        )
        for label in ("on", "off")
    ]
    assert_clean_model(mdrgen.fit_logs(logs, infer="heater"))
    assert mdrgen.replay_log(firmware, logs).agents[0].scores[0].balanced_accuracy == 1
    other = logs[0].rename(tmp_path / "shed.march.csv")
    assert mdrgen.replay_log(firmware, other).agents[0].scores[0].label_rows == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(header=""), ":1: has no header; name its 3 columns with --columns"),
        (text(header="", form="{1},open,shed"), ":1: has no header"),
        (text(form="{},{},{},ok"), ":1: the rows have 4 fields, but there are 3 names"),
        (midway("rst:0x1,boot:0x13\n" * 6), ":62: 6 or more lines are damaged"),
    ],
    ids=["no header", "only words", "one more field", "too damaged"],
)
def test_both_commands_refuse_with_the_true_cause(tmp_path, firmware, content, message):
    log = written(tmp_path, "log.csv", content)
    with pytest.raises(InputError, match=message):
        mdrgen.fit_logs(log, infer="heater")
    with pytest.raises(InputError, match=message):
        mdrgen.replay_log(firmware, log)
