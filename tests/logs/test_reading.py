import gzip
import math
import random
import re
import tempfile

import numpy as np
import pytest

from mdrgen.common import limits
from mdrgen.common.errors import InputError
from mdrgen.learn.read.log import UNKNOWN, read_log
from mdrgen.learn.read.options import LogOptions
from tests.support import SHARED, needs_shared

CLEAN = """time,temp,light,state
08:00,19.5,1200,empty
08:01,-2.25,40,in use
08:02,,7,in use
08:03,21,300,empty
"""
VALUES = {
    "temp": [19.5, -2.25, None, 21],
    "light": [1200, 40, 7, 300],
    "state": ["empty", "in use", "in use", "empty"],
}
HEADER, *ROWS = CLEAN.splitlines()


def log_of(tmp_path, *texts, wanted=tuple(VALUES), **options):
    paths = [tmp_path / f"log{index or ''}.csv" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_log(paths, wanted, LogOptions.of(**options))


def values_of(log, names=tuple(VALUES)):
    found = {}
    for name in names:
        log.require(name)
        if log.is_numeric(name):
            found[name] = [None if math.isnan(value) else value for value in log.numbers(name)]
        else:
            states, rows = log.own_states(name)
            found[name] = [states[row] if row >= 0 else None for row in rows]
    return found


def lines(*parts):
    return "\n".join(parts) + "\n"


def numbered(pattern):
    return [pattern.format(index, row) for index, row in enumerate(ROWS, 1)]


GERMAN = CLEAN.replace(",", ";").replace(".", ",")
GAPS = ("NA", "nan", "#N/A", "-", "ovf", "inf", "1e999", "unavailable", "#DIV/0!", "-9999")
SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "grouped with points": GERMAN.replace("1200", "1.200"),
    "grouped with commas": CLEAN.replace("1200", '"1,200"'),
    "grouped with spaces": GERMAN.replace("1200", "1\u202f200,0"),
    "quoted decimal commas": CLEAN.replace("19.5", '"19,5"').replace("-2.25", '"-2,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("in use", '"in use"').replace(",,", ",NA,").replace(",", " "),
    "excel's hint": "sep=;\n" + GERMAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": 'Room 4; "temp", light\ntemp,,,\n\n' + CLEAN,
    "padding": CLEAN.replace(",", " , ").replace("\n", "  \n"),
    "padded quotes": CLEAN.replace(",in use", ', "in use"'),
    "letter case": lines(HEADER.upper(), *ROWS[:3], ROWS[3].upper()),
    "all quoted": lines(*('"' + line.replace(",", '","') + '"' for line in [HEADER, *ROWS])),
    "R's row names": lines(HEADER, *numbered('"{}",{}')),
    "R's row names, joined": lines(HEADER, *numbered("{},{}")[:2], HEADER, *numbered("{},{}")[2:]),
    "pandas' index": lines("," + HEADER, *numbered("{},{}")),
    "rows end in a separator": lines(HEADER, *(row + "," for row in ROWS)),
    "header ends in a separator": lines(HEADER + ",", *ROWS),
    "empty rows": lines(HEADER, "", ROWS[0], ",,,", "  ", ",", *ROWS[1:], "", ""),
    "sections": lines(HEADER, *ROWS[:2], "Day two,,,", HEADER.upper(), ROWS[2], "Later", ROWS[3]),
    "comment": lines(HEADER, "# rebooted, again", *ROWS),
    "units": lines(HEADER, ",°C,lux,", *ROWS),
    "total": CLEAN + "Total,38.25,1547,\n",
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": lines(HEADER, ",°C,lux,", *ROWS).encode("cp1252"),
    "units in cells": CLEAN.replace("19.5", "19.5 °C").replace("25", "25°C").replace("21", "21 °C"),
    "names in cells": lines(HEADER, *(re.sub(r",(\d+),([ei])", r",lux:\1,\2", r) for r in ROWS)),
    "aligned": CLEAN.replace("in use", '"in use"').replace(",,", ",NA,").replace(",", "    "),
    "header as a comment": "# " + lines(*(row.split(",", 1)[1] for row in [HEADER, *ROWS])),
    "cut last line": CLEAN + "08:04,2",
    "cut last state": CLEAN + "08:04,2,5,in u",
    "open quote": lines(HEADER, ROWS[0], '"08:0', *ROWS[1:]),
    "zero bytes": lines(HEADER, ROWS[0], "08:01,1\0\0\09,7,empty", *ROWS[1:]),
    "serial monitor": lines(*(f"08:00:00.120 -> {line}" for line in [HEADER, *ROWS])),
    "tera term": lines(*(f"[2026-03-01 08:00:00.120] {line}" for line in [HEADER, *ROWS])),
    "a rule under the header": lines(HEADER, "----,----,-,", *ROWS),
    "line break in a cell": CLEAN.replace("08:01", '"08:01\nlate"'),
    "other numerals": CLEAN.replace("1200", "+1.2e3").replace("-2.25", "−2.25"),
    **{f"{gap} for a gap": CLEAN.replace(",,", f",{gap},") for gap in GAPS},
}


@pytest.mark.parametrize("form", SAME)
def test_a_log_reads_the_same_however_it_is_saved(tmp_path, form):
    assert values_of(log_of(tmp_path, SAME[form])) == VALUES


REFUSED = {
    "": "log.csv: is empty",
    HEADER: "log.csv:1: has no rows",
    CLEAN.encode("utf-32"): "log.csv: is not a table; .* --encoding",
    CLEAN.replace("temp", "tmp"): "log.csv:1: .*no column 'temp'.*did you mean 'tmp'",
    "Title\n" + CLEAN.replace("time", "temp"): "log.csv:2: columns 1 and 2 are both named",
    lines(HEADER, *ROWS * 9).replace("-2.25", "ERR"): "log.csv:3: 'ERR' in .*'temp'.* --missing",
    lines(HEADER, *ROWS * 6).replace("-2.25", "-2,25"): "log.csv:3: 6 or more lines are damaged",
    lines(*ROWS): "log.csv:1: has no header; name its 4 columns with --columns",
    CLEAN.replace("0,e", "0 lx,e").replace("40,", "4 klx,"): "log.csv:3: '4 klx' .* like 12.5 lx",
    CLEAN.replace("08:00", '"08\n\n00"').replace("21", '"2,1"'): "log.csv:7: '2,1'",
    lines(HEADER, *(row + ",x" for row in ROWS)): "log.csv:1: the rows have 5 fields",
    lines(HEADER, *(f"{n},2,3,a,9" for n in range(9))): "log.csv:1: the rows have 5 .* --columns",
    CLEAN + "time,light,temp,state\n": "log.csv:6: this header orders the columns",
    GERMAN.replace("21", "21.5"): "log.csv:5: '21.5' in column 'temp' is not a number like 12,5",
    'temp,light,state\n1,"1,200",a\n2,40,b': "log.csv:2: '1,200' in column 'light' is ambiguous",
    "temp;light;state\n1;40;a\n2;1.200;b": "log.csv:3: '1.200' in column 'light' is ambiguous",
}


@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=range(len(REFUSED)))
def test_what_is_broken_or_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        values_of(log_of(tmp_path, text))


def test_lines_that_are_left_out_are_noted(tmp_path):
    notes = log_of(tmp_path, SAME["sections"]).notes
    assert [note.split("log.csv:")[1] for note in notes] == [
        "4: passed over 1 title or comment line, first 'Day two,,,'",
        "7: passed over 1 damaged line, first 'Later'",
    ]


def test_a_row_with_only_its_label_is_no_title(tmp_path):
    log = log_of(tmp_path, "state,temp\nempty,1\nbusy,2\nempty,\nbusy,3", wanted=["state"])
    assert (len(log), log.notes) == (4, ())


def test_logs_may_order_and_spell_their_columns_differently(tmp_path):
    log = log_of(tmp_path, CLEAN, "State;Light;Temp\nEMPTY;5;0,5\n")
    assert values_of(log) == {
        name: [*VALUES[name], more] for name, more in zip(VALUES, [0.5, 5, "empty"], strict=True)
    }


@pytest.mark.parametrize(
    ("cells", "states", "rows"),
    [
        ("3 1 10 1.0 1", ("1", "3", "10"), [1, 0, 2, 0, 0]),
        ("Yes no NA yes yes", ("no", "yes"), [1, 0, -1, 1, 1]),
        ("none low None high", ("none", "low", "high"), [0, 1, 0, 2]),
    ],
)
def test_states_keep_their_text(tmp_path, cells, states, rows):
    found = log_of(tmp_path, lines("state", *cells.split()), wanted=["state"]).own_states("state")
    assert (found[0], found[1].tolist()) == (states, rows)


def test_text_is_matched_to_a_models_states(tmp_path):
    log = log_of(tmp_path, lines("state", "1", "No", "TRUE", "0.0", "?", "ture"), wanted=["state"])
    assert log.lenient_states("state", ["true", "false"]).tolist() == [0, 1, 0, 1, -1, UNKNOWN]
    with pytest.raises(InputError, match=r"log\.csv:7: 'ture' .* did you mean 'true'"):
        log.states("state", ["true", "false"])


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="limit of 4096 columns"):
        log_of(tmp_path, "temp" + ",x" * limits.LOG_COLUMNS + "\n1")
    monkeypatch.setattr(limits, "LOG_FILE_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        log_of(tmp_path, CLEAN * 2**14)
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 2**14))
    with pytest.raises(InputError, match="limit of 1 MiB when unpacked"):
        read_log([tmp_path / "log.csv.gz"], ["temp"])


@pytest.mark.slow
def test_damaged_logs_give_values_or_a_placed_error(tmp_path):
    rng, read = random.Random(0), 0
    pieces = [*',;\t"\n\r .-#e9', "", "", "é", "\u2028", "NA", '""', HEADER, "\n\n", "٣"]
    for _ in range(60):
        text = rng.choice([text for text in SAME.values() if isinstance(text, str)])
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 3, 30]) :]
        try:
            log = log_of(tmp_path, text)
            assert {len(column) for column in values_of(log).values()} == {len(log)}
            read += 1
        except InputError as error:
            assert 1 <= (error.place.line or 1) <= text.count("\n") + text.count("\r") + 1, text
    assert 20 < read < 60


@needs_shared
def test_each_column_of_rs_output_is_under_its_own_name():
    log = read_log([SHARED / "logs/office_train.csv"], ["Light", "Occupancy"])
    assert (len(log), log.numbers("Light")[0], log.numbers("Temperature")[0]) == (8143, 426, 23.18)


@needs_shared
def test_the_broken_line_of_the_forest_fires():
    path = SHARED / "logs/forest_fires.csv"
    log = read_log([path], ["ISI", "Classes"])
    assert any(":171: passed over 1 damaged" in note for note in log.notes)
    states, rows = log.own_states("Classes")
    assert (states, np.bincount(rows).tolist()) == (("not fire", "fire"), [106, 137])


@pytest.mark.parametrize(
    ("usual", "extreme", "is_marker"),
    [
        ((16, 34), -127, True),
        ((-20, 40), -127, True),
        ((2, 1500), -200, True),
        ((400, 2000), 2**32 - 1, True),
        ((16, 34), -32768, True),
        ((-300, 300), -32768, False),
        ((0, 300), 999.9, False),
        ((400, 2000), 9999, False),
        ((0, 900), 65535, False),
        ((16, 34), 900, False),
        ((1010, 1013), 999, False),
        ((0, 30), 1023, False),
        ((0, 60000), 65535, False),
        ((-180, 180), -200, False),
    ],
)
def test_a_marker_is_no_reading_and_an_extreme_value_is_one(tmp_path, usual, extreme, is_marker):
    values = [*np.linspace(*usual, 50).round(), extreme]
    log = log_of(tmp_path, lines("x", *map(str, values)), wanted=["x"])
    assert log.markers("x") == ((extreme,) if is_marker else ())
    assert np.isnan(log.numbers("x")).sum() == is_marker


@pytest.mark.parametrize("top", [999.9, 9999, 65535])
def test_full_scale_is_asked_about_only_where_the_lowest_class_reaches_it_too(tmp_path, top):
    def read(is_full, missing=()):
        values = (top if is_full(n) else 20 + n % 7 + 200 * (n >= 160) for n in range(200))
        path = tmp_path / "log.csv"
        path.write_text(lines("x,fire", *(f"{x},{n >= 160}" for n, x in enumerate(values))))
        return read_log([path], ["fire"], LogOptions.of(missing=missing), label="fire").numbers("x")

    assert np.sum(read(lambda n: n >= 180 or n == 3) == top) == 21
    with pytest.raises(InputError, match=f"log.csv:2: .*--missing 'x={top}', or --missing 'x='"):
        read(lambda n: n % 20 == 0)
    assert np.isnan(read(lambda n: n % 20 == 0, f"x={top}")).sum() == 10
    assert np.sum(read(lambda n: n % 20 == 0, "x=") == top) == 10


def test_columns_and_missing_values_can_be_given(tmp_path):
    (tmp_path / "log.csv").write_text(lines(*ROWS).replace(",,", ",85.0,") + "08:04,1,E,E\n")
    log = read_log([tmp_path / "log.csv"], ["state"], LogOptions.of(HEADER, ["temp=85", "E"]))
    more = zip(VALUES, [1, None, None], strict=True)
    assert values_of(log) == {name: [*VALUES[name], last] for name, last in more}
    assert (log.markers("temp"), log.matching(["t*", "LIGHT"])) == ((85,), HEADER.split(",")[:3])


def test_readings_are_joined_by_time_and_devices_stay_apart(tmp_path):
    rows = [
        f"{60 * n + 2},{room},temp,{n + 10 * i}" for i, room in enumerate("ab") for n in range(3)
    ]
    text = lines("time,device,sensor,value", *rows, "0,a,door,shut", "121,a,door,open")
    assert values_of(log_of(tmp_path, text, wanted=["a.door"]), ["a.temp", "b.temp", "a.door"]) == {
        "a.temp": [0, 1, 2],
        "b.temp": [10, 11, 12],
        "a.door": ["shut", "shut", "open"],
    }


@pytest.mark.parametrize(
    "times",
    [
        "2026-02-01 23:59:00|2026-02-02T00:00:00Z|2026-02-02T01:01:00+01:00",
        "01/02/2026 23:59|02/02/2026 00:00|02/02/2026 00:01",
        "2/1/26 11:59:00 PM|2/2/26 12:00:00 AM|2/2/26 12:01:00 AM",
        "1 Feb 2026 23:59|2 Feb 2026 00:00|2 Feb 2026 00:01",
        "2026.02.01 23:59|2026.02.02 00:00|2026.02.02 00:01",
        "23:59:00|00:00:00|00:01:00",
        "1769990340000|1769990400000|1769990460000",
        "2026/02/01T23:59:00z|2026/02/02T00:00:00z|2026/02/02T00:01:00z",
        "2026-03-08 01:59:00 -0500|2026-03-08 03:00:00 -0400|2026-03-08 03:01:00 -0400",
        "2026-03-29 01:59:00 CET|2026-03-29 03:00:00 CEST|2026-03-29 03:01:00 CEST",
        "11/1/2026 1:59:00 AM PDT|11/1/2026 1:00:00 AM PST|11/1/2026 1:01:00 AM PST",
        "2026-02-01 23:59:00 +0530 IST|2026-02-01T18:30:00Z|2026-02-01 18:31:00 UTC",
        "2026-03-29 01:59:00 +01|2026-03-29 03:00:00 GMT+2|2026-03-29 03:01:00 +02:00",
        "Sun, 01 Feb 2026 23:59:00 GMT|Mon, 02 Feb 2026 00:00:00 GMT|Mon, 02 Feb 2026 00:01:00 GMT",
        "Sun Mar 29 01:59:00 CET 2026|Sun Mar 29 03:00:00 CEST 2026|Sun Mar 29 03:01:00 CEST 2026",
        "Sun Feb  1 23:59:00 2026|Mon Feb  2 00:00:00 2026|Mon Feb  2 00:01:00 2026",
        "2/1/2026, 11:59:00 PM|2/2/2026, 12:00:00 AM|2/2/2026, 12:01:00 AM",
        "2026-02-01 23:59:00,250|2026-02-02 00:00:00,250|2026-02-02 00:01:00,250",
        "2026-02-01t23:59:00z|2026-02-02_00:00:00|2026-02-02T01:01:00+01:00[Europe/Paris]",
        "20260201235900|20260202T000000Z|20260202_000100",
        "23:59:00|24:00:00|24:01:00",
        "23:59:00|1 day 0:00:00|1 days 00:01:00",
        "00:01:00|00:00:00|23:59:00",
    ],
)
def test_times_become_seconds(tmp_path, times):
    log = log_of(
        tmp_path, lines("t;x", *(f"{t};1" for t in times.split("|"))), wanted="x", time="t"
    )
    assert np.diff(log.seconds("t")).tolist() == [60, 60]


@pytest.mark.parametrize("name", ["day", "hour"])
def test_a_date_and_a_time_of_day_may_have_a_column_each(tmp_path, name):
    rows = ["12/03/2004;23.00.00;1", "13/03/2004;00.00.00;2", "13/03/2004;01.00.00;3"]
    log = log_of(tmp_path, lines("day;hour;x", *rows), wanted=["x"], time=name)
    assert (np.diff(log.seconds(name)) / 3600).tolist() == [1, 1]


def test_what_sketches_print(tmp_path):
    log = log_of(tmp_path, lines("Ready", "Temp:21.5,on:0", "Temp:-2.5,on:1"), wanted=["on"])
    assert values_of(log, log.names) == {"Temp": [21.5, -2.5], "on": [0, 1]}
    rows = ["1/25/2026 8:00:00 21.5C, 0", "1/25/2026 8:00:02 22.5C, 1"]
    log = log_of(tmp_path, lines("time, temp, on", *rows), wanted=["on"])
    assert values_of(log, ["temp", "on"]) == {"temp": [21.5, 22.5], "on": [0, 1]}


def test_a_path_is_never_a_pattern(tmp_path, monkeypatch):
    folder = tmp_path / "temp=[1]*"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    (folder / "a1.csv").write_text("temp\n5\n")
    (folder / "a[1].csv").write_text("temp\n7\n")
    assert read_log([folder / "a[1].csv"], ["temp"]).numbers("temp").tolist() == [7]


def test_rows_that_only_mark_an_event_are_not_joined(tmp_path):
    text = lines("date,time,temp,stopped", *(f"21.04.08,8:0{n},{n % 3}," for n in range(6)))
    log = log_of(tmp_path, text + "21.04.08,8:07,,Logged\n", wanted=["temp"])
    assert values_of(log, ["temp"]) == {"temp": [0, 1, 2, 0, 1, 2, None]}
    assert log.clock_reason("date") == "holds dates or times"


def test_a_clock_that_starts_again_is_told_from_wear(tmp_path):
    wear = np.cumsum([2, 3, 5] * 10)
    rows = [f"{1000 + 500 * n + n % 3},{wear[n]}" for n in range(30)] * 4
    log = log_of(tmp_path, lines("a,b", *rows), wanted=["a"])
    assert (bool(log.clock_reason("a")), log.clock_reason("b")) == (True, None)


def test_a_step_back_or_a_long_gap_is_a_fresh_start(tmp_path):
    times = [0, 10, 20, "", 40, 90, 141, 151, 5, 15]
    log = log_of(tmp_path, lines("t,x", *(f"{t},1" for t in times)), wanted=["x"], time="t")
    assert (log.period, np.flatnonzero(log.fresh).tolist()) == (10, [0, 6, 8])
