"""Kinds of file, encodings, labels in names, and what means no reading."""

import json
import zipfile

import duckdb
import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.learn.read.log import read_log
from mdrgen.learn.read.options import LogOptions
from tests.logs.test_reading import lines, log_of, values_of

RECORDS = [
    {"time": f"2026-03-02 06:0{n}:00", "air": {"temp": n + 0.5}, "door": ["shut", "open"][n % 2]}
    for n in range(4)
]
VALUES = {"air.temp": [0.5, 1.5, 2.5, 3.5], "door": ["shut", "open", "shut", "open"]}


@pytest.mark.parametrize("separator", ";\t| ")
def test_decimal_commas_may_outnumber_the_separators(tmp_path, separator):
    rows = lines("temp;rh;door", *["12,5;50,1;open", "4,0;47,7;shut"] * 40).replace(";", separator)
    assert log_of(tmp_path, rows, wanted=["door"]).numbers("rh")[:2].tolist() == [50.1, 47.7]


@pytest.mark.parametrize("row", ["1,2,a;b;c", "1,\t2,\tc", "1\t2\ta, b"])
def test_other_signs_in_a_row_are_no_separators(tmp_path, row):
    header = "x\ty\tnote" if row[1] == "\t" else "x,y,note"
    assert log_of(tmp_path, lines(header, *[row] * 80), wanted=["y"]).numbers("y")[0] == 2


@pytest.mark.parametrize(
    "text", [lines(*map(json.dumps, RECORDS)), json.dumps(RECORDS), json.dumps(RECORDS, indent=2)]
)
def test_json(tmp_path, text):
    log = log_of(tmp_path, text, wanted=["door"], time="time")
    assert (values_of(log, VALUES), log.period) == (VALUES, 60)


def test_a_damaged_line_of_json_is_passed_over(tmp_path):
    log = log_of(tmp_path, lines(*map(json.dumps, RECORDS)) + '{"time": "20', wanted=["door"])
    assert values_of(log, VALUES) == VALUES
    assert "log.csv:5: passed over 1 damaged line" in log.notes[0]


def test_lines_of_json_may_begin_in_the_middle_of_one(tmp_path):
    log = log_of(tmp_path, lines('or": "open"}', *map(json.dumps, RECORDS)), wanted=["door"])
    assert values_of(log, VALUES) == VALUES


def test_parquet(tmp_path):
    (tmp_path / "log.json").write_text(json.dumps(RECORDS))
    duckdb.connect().read_json(str(tmp_path / "log.json")).write_parquet(
        str(tmp_path / "l.parquet")
    )
    log = read_log([tmp_path / "l.parquet"], ["door"], LogOptions(time="time"))
    assert (values_of(log, VALUES), log.period) == (VALUES, 60)
    with pytest.raises(InputError, match=r"log\.csv: cannot be read as a table"):
        log_of(tmp_path, (tmp_path / "l.parquet").read_bytes()[:-40])


@pytest.mark.parametrize("style", [0, 21, 46], ids=["days", "h:mm:ss", "[h]:mm:ss"])
def test_the_first_visible_sheet_of_cells_with_times_past_a_day(tmp_path, style):
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts = {"chartsheets/c.xml": "", "worksheets/h.xml": ' state="hidden"'}
    parts |= {"worksheets/e.xml": "", "worksheets/l.xml": ""}
    links = "".join(f'<Relationship Id="{p}" Type="{kind}/{p[:-7]}" Target="{p}"/>' for p in parts)
    sheets = "".join(f'<sheet name="{p[-5]}"{s} r:id="{p}"/>' for p, s in parts.items())
    days = np.arange(1, 12) / 4 + 46_000 * (style == 0)
    rows = '<row><c t="str"><v>time</v></c><c t="str"><v>x</v></c></row>'
    rows += "".join(f'<row><c s="1"><v>{day}</v></c><c><v>7</v></c></row>' for day in days)
    book = f'<Relationship Id="a" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    formats = f'<cellXfs><xf numFmtId="0"/><xf numFmtId="{style}"/></cellXfs>'
    one_cell = "<row><c><v>1</v></c></row>"
    files = {
        "_rels/.rels": f"<Relationships>{book}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{kind}"><sheets>{sheets}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": f"<styleSheet>{formats}</styleSheet>",
        "xl/chartsheets/c.xml": "<chartsheet/>",
        "xl/worksheets/h.xml": f"<worksheet><sheetData>{one_cell}</sheetData></worksheet>",
        "xl/worksheets/e.xml": "<worksheet><sheetData/></worksheet>",
        "xl/worksheets/l.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    with zipfile.ZipFile(tmp_path / "log.xlsx", "w") as packed:
        for name, text in files.items():
            packed.writestr(name, text)
    log = read_log([tmp_path / "log.xlsx"], ["x"], LogOptions(time="time"))
    assert np.diff(log.seconds("time")).tolist() == [6 * 3600] * 10


@pytest.mark.parametrize(
    ("encoding", "name", "state"),
    [
        ("cp1251", "жара", "on"),
        ("cp1251", "t °C", "да"),
        ("shift_jis", "温度", "on"),
        ("gbk", "t", "开"),
    ],
)
def test_another_alphabet_needs_its_encoding(tmp_path, encoding, name, state):
    data = lines(f"{name},state", f"1,{state}", "2,off").encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        log_of(tmp_path, data, wanted=["state"])
    log = log_of(tmp_path, data, wanted=["state"], encoding=encoding)
    assert values_of(log, log.names) == {name: [1, 2], "state": [state, "off"]}
    for wrong in ("utf-8", "no such", "base64"):
        with pytest.raises(InputError, match=f"cannot be read with --encoding {wrong}"):
            log_of(tmp_path, data, wanted=["state"], encoding=wrong)


def test_western_names_need_no_encoding(tmp_path):
    log = log_of(tmp_path, lines("Größe (µm),état", "1,fermé").encode("cp1252"), wanted=["état"])
    assert values_of(log, log.names) == {"Größe (µm)": [1], "état": ["fermé"]}
    assert "read as Windows-1252; if it is not, give --encoding" in log.notes[0]


@pytest.mark.parametrize("padding", ["", ",,"])
def test_attributes_of_some_entities_are_columns(tmp_path, padding):
    text = lines(
        "entity_id,state,last_changed,current_temperature,hvac_action",
        *(f"sensor.rh,{40 + n},2026-03-02T06:0{n}:00Z{padding}" for n in range(4)),
        "climate.den,heat,2026-03-02T06:00:00Z,19.5,heating",
        "climate.den,unknown,2026-03-02T06:02:00Z,21,idle",
    )
    log = log_of(tmp_path, text, wanted=["hvac_action"])
    assert values_of(log, log.names[1:]) == {
        "sensor.rh": [40, 41, 42, 43],
        "climate.den": ["heat", "heat", None, None],
        "climate.den.current_temperature": [19.5, 19.5, 21, 21],
        "hvac_action": ["heating", "heating", "idle", "idle"],
    }


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        ("owner Unknown guest", ("owner", "Unknown", "guest")),
        ("owner unknown " * 20 + "unavailable", ("owner", "unknown")),
        ("on unknown off unavailable", ("off", "on")),
        ("available unavailable unknown", ("available", "unavailable", "unknown")),
    ],
)
def test_unknown_is_a_class_unless_the_exporter_means_no_value(tmp_path, cells, states):
    log = log_of(tmp_path, lines("who", *cells.split()), wanted=["who"])
    assert log.own_states("who")[0] == states


def test_blank_can_be_a_class(tmp_path):
    (path := tmp_path / "log.csv").write_text("x,drill\n1,\n9,x\n2, \n8,X\n")
    with pytest.raises(InputError, match=r"only 'x' and blank cells.* --blank 'drill=none'"):
        read_log([path], ["drill"], label="drill")
    log = read_log([path], ["drill"], LogOptions.of(blank="drill=it's off"), label="drill")
    assert values_of(log, ["drill"]) == {"drill": ["it's off", "x"] * 2}


def test_blank_can_be_a_number(tmp_path):
    log = log_of(tmp_path, "rain,x\n1.5,1\n,2\nNA,3\n", wanted=["rain"], blank="rain=0")
    assert values_of(log, ["rain"]) == {"rain": [1.5, 0, None]}


def test_a_marker_may_belong_to_one_column(tmp_path):
    rows = (f"{n},{20 + n % 5 if n % 9 else 85},{50 + n * 7 % 45}" for n in range(100))
    text = lines("row,temp,rh", *rows)
    log = log_of(tmp_path, text, wanted=["rh"], missing="Temp=85")
    assert (np.isnan(log.numbers("temp")).sum(), log.markers("rh")) == (12, ())
    assert 85 in log.numbers("rh")
    with pytest.raises(InputError, match=r"usual values of 'rh'; write --missing COLUMN=85"):
        log_of(tmp_path, text, wanted=["rh"], missing="85").numbers("rh")
    assert np.isnan(log_of(tmp_path, text, wanted=["rh"], missing="60").numbers("rh")).any()
    with pytest.raises(InputError, match="no column 'tmp'"):
        log_of(tmp_path, text, wanted=["rh"], missing="tmp=85")


def named(tmp_path, names):
    paths = [tmp_path / name for name in names.split()]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("x\n1\n")
    return paths


@pytest.mark.parametrize(
    "names",
    [
        "walk.txt park.txt",
        "walk/1.csv park/1.csv",
        "walk/log.csv park/log.csv",
        "walk/curl_2026-03-02T06.10.00.csv park/curl_2026-03-02T06.20.00.csv",
        "training/walk.01.csv testing/park.a7.csv",
    ],
)
def test_names_give_the_label(tmp_path, names):
    paths = named(tmp_path, names)
    for given in (paths, [path.parent for path in paths] if "/" in names else paths):
        log = read_log(given, ["gait"], label="gait")
        assert values_of(log, ["gait"]) == {"gait": ["walk", "park"]}


@pytest.mark.parametrize(
    "names",
    [
        "curl_2026-03-02T06.10.00.csv press_2026-03-02T06.20.00.csv",
        "speed_0.5.csv speed_1.5.csv",
        "walk1.csv walk2.csv",
        "ann/walk.csv bob/walk.csv bob/park.csv",
        "gait.csv soil.csv",
        "walk/ann.1.csv walk/bob.1.csv park/ann.1.csv",
    ],
)
def test_unclear_names_and_files_of_one_feed_each_are_refused(tmp_path, names):
    with pytest.raises(InputError, match=r"stacked, not joined by time.* on\.01\.csv"):
        read_log(named(tmp_path, names), ["gait"], label="gait")


def test_a_folders_hidden_files_and_readme_are_no_logs(tmp_path):
    named(tmp_path, "walk/1.csv park/1.csv .git/1.csv README.md")
    log = read_log([tmp_path], ["gait"], label="gait")
    assert values_of(log, ["gait"]) == {"gait": ["park", "walk"]}


def test_many_files_share_one_database(tmp_path, monkeypatch):
    made, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda **options: made.append(1) or connect(**options))
    log = log_of(tmp_path, *(f"x\n{n}\n" for n in range(5)), wanted=["x"])
    assert (log.numbers("x").tolist(), len(made)) == ([0, 1, 2, 3, 4], 1)
