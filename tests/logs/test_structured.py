import re

import numpy as np
import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.formats import write_bif
from mdrgen.network.model.network import Network, Variable
from mdrgen.network.model.sampling import sample
from mdrgen.project.deployment import load_deployment
from mdrgen.project.fit.run import fit_logs
from mdrgen.schemata import read_schemata
from tests.logs.samples import write_log

SCHEMATA = """
variable fire(room).
variable smoke(room).
variable temp(room): cold, warm, hot.
p(fire(R)) = 0.2.
fire(R) -> temp(R).
p(temp(R) | fire(R)) = [0.05, 0.15, 0.8].
p(temp(R) | ~fire(R)) = [0.5, 0.45, 0.05].
fire(R), exists S in adjacent(R): fire(S) -> smoke(R).
p(smoke(R) | fire(R)) = 0.9.
p(smoke(R) | ~fire(R), exists S in adjacent(R): fire(S)) = 0.4.
p(smoke(R) | ~fire(R), ~exists S in adjacent(R): fire(S)) = 0.05.
"""
BARE = re.sub(r"(?m)^p\(.*\n", "", SCHEMATA)
DEPLOYMENT = """# The first floor.
model = "fire.kb"
[individuals]
room = "rooms.csv"
[relations.adjacent]
symmetric = true
hall = ["lab", "office"]
[sensors."fire(R)"]
column = "{R}_fire"
[[agents]]
each = "R in room"
name = "mote_{R}"
infer = ["fire(R)"]
sensors = ["temp(R)", "smoke(R)"]
"""
ROOMS = ("lab", "hall", "office")
ROWS = 8000


@pytest.fixture
def columns(tmp_path):
    """A log drawn from SCHEMATA, whose deployment is in `tmp_path`."""
    (tmp_path / "rooms.csv").write_text("\n".join(ROOMS))
    (tmp_path / "true.kb").write_text(SCHEMATA)
    (tmp_path / "true.toml").write_text(DEPLOYMENT.replace("fire.kb", "true.kb"))
    network = load_deployment(tmp_path / "true.toml").network
    drawn = sample(network, ROWS, np.random.default_rng(0))
    columns = {f"{room}_fire": drawn[f"fire({room})"].astype(str) for room in ROOMS}
    for name in (f"{kind}({room})" for kind in ("temp", "smoke") for room in ROOMS):
        columns[name] = np.array(network[name].states)[drawn[name]]
    return columns


def fit(tmp_path, columns, schemata=BARE, more=""):
    (tmp_path / "fire.kb").write_text(schemata)
    (tmp_path / "mdrgen.toml").write_text(DEPLOYMENT + more)
    log = write_log(tmp_path / "log.csv", columns)
    found = fit_logs(log, tmp_path / "out", deployment=tmp_path / "mdrgen.toml")
    return found, load_deployment(tmp_path / "out/mdrgen.toml")


def assert_recovered(tmp_path, within=0.03):
    true, found = (read_schemata(tmp_path / name) for name in ("true.kb", "out/fire.kb"))
    tables = {schema.head: schema.table for schema in found.schemata}
    for schema in true.schemata:
        np.testing.assert_allclose(tables[schema.head], schema.table, atol=within)


def test_individuals_share_their_schemas_counts(tmp_path, columns):
    _, deployment = fit(tmp_path, columns)
    assert_recovered(tmp_path)
    fires = sum(np.sum(columns[f"{room}_fire"] == "1") for room in ROOMS)
    assert deployment.network["fire(lab)"].table[1] == pytest.approx(
        (fires + 0.5) / (3 * ROWS + 1), abs=1e-6
    )
    assert "# The first floor." in (tmp_path / "out/mdrgen.toml").read_text()
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["fire.kb", "mdrgen.toml"]


def test_gaps_that_depend_on_other_readings_do_not_bias_the_tables(tmp_path, columns):
    rng = np.random.default_rng(1)
    for room in ROOMS:
        # Counting whole families alone would make fires twice as common as they are.
        columns[f"{room}_fire"][(columns[f"temp({room})"] != "hot") & (rng.random(ROWS) < 0.7)] = ""
        columns[f"smoke({room})"][rng.random(ROWS) < 0.1] = ""
    _, deployment = fit(tmp_path, columns)
    assert_recovered(tmp_path)
    assert deployment.sensors["smoke(lab)"].failure == pytest.approx(0.1, abs=0.011)
    assert deployment.sensors["temp(lab)"].failure == 0


def test_an_individual_without_a_label_still_counts(tmp_path, columns):
    del columns["hall_fire"]
    found, _ = fit(tmp_path, columns)
    assert_recovered(tmp_path)
    assert any("hall_fire" in note for note in found.notes)


def test_a_variable_that_is_never_logged_gets_no_invented_meaning(tmp_path, columns):
    columns = {name: column for name, column in columns.items() if "fire" not in name}
    with pytest.raises(InputError, match=r"cannot learn .*'lab_fire'"):
        fit(tmp_path, columns, BARE + "p(fire(R)) = 0.2.")
    # The numbers for the temperature say what a fire is, and so the smoke's can be learned.
    fit(tmp_path, columns, re.sub(r"(?m)^p\(smoke.*\n", "", SCHEMATA))
    assert_recovered(tmp_path, within=0.05)


def test_tables_with_no_cases_keep_their_numbers_or_are_refused(tmp_path, columns):
    columns = {name: column for name, column in columns.items() if "smoke" not in name}
    found, _ = fit(tmp_path, columns, SCHEMATA)
    assert_recovered(tmp_path)
    assert [table.head for table in found.tables if not table.learned] == ["smoke(R)"]
    with pytest.raises(InputError, match=r"cannot learn p\(smoke\(R\)\).*'smoke\(lab\)'"):
        fit(tmp_path, columns)


@pytest.mark.parametrize(
    "more",
    [
        "",
        '[sensors."temp(Q)"]\nscale = 100\nvalid = [-40, 125]',
        '[sensors."temp(R)"]\nthresholds = [15, 35.5]\nscale = 10',
        '[sensors."temp(lab)"]\nthresholds = [15, 35]',
    ],
)
def test_numbers_become_states_by_given_or_chosen_thresholds(tmp_path, columns, more):
    rng = np.random.default_rng(1)
    for name in (f"temp({room})" for room in ROOMS):
        low = np.select([columns[name] == "cold", columns[name] == "warm"], [0, 20], 40)
        columns[name] = np.round(low + 10 * rng.random(ROWS), 1)
    _, deployment = fit(tmp_path, columns, more=more)
    assert_recovered(tmp_path)
    conversion = deployment.sensors["temp(hall)"].conversion
    assert [raw / conversion.scale // 10 for raw in conversion.thresholds] == [1, 3]


def test_a_given_variable_needs_no_column(tmp_path, columns):
    rows = columns.pop("lab_fire") == "0"
    columns = {name: column[rows] for name, column in columns.items()}
    fit(tmp_path, columns, more='[given]\n"fire(lab)" = false')
    assert_recovered(tmp_path)


def test_a_misspelt_state_is_named(tmp_path, columns):
    columns["temp(lab)"][5] = "hto"
    with pytest.raises(InputError, match=r"log\.csv:7: 'hto' in column 'temp\(lab\)'"):
        fit(tmp_path, columns)


def test_a_plain_network_keeps_its_order_of_states(tmp_path):
    even = np.full((2, 2), 0.5)
    network = Network.of(
        [
            Variable("leak", ("yes", "no"), (), even[0]),
            Variable("dry", ("yes", "no"), ("leak",), even),
        ]
    )
    (tmp_path / "net.bif").write_text(write_bif(network))
    (tmp_path / "d.toml").write_text(
        'model = "net.bif"\n[sensors.dry]\nthresholds = [50]\nstates = ["yes", "no"]\n'
        '[[agents]]\nname = "m"\ninfer = ["leak"]\nsensors = ["dry"]'
    )
    log = write_log(
        tmp_path / "l.csv", {"leak": ["yes"] * 9 + ["no"] * 19, "dry": [50] * 9 + [49] * 19}
    )
    fit_logs(log, tmp_path / "out", deployment=tmp_path / "d.toml")
    dry = load_deployment(tmp_path / "out/mdrgen.toml").network["dry"]
    assert dry.states == ("no", "yes")
    np.testing.assert_allclose(dry.table, [[0.025, 0.975], [0.95, 0.05]])
