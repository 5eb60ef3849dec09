"""The deployment file: what it means, and what is said when it is wrong."""

import random
import re
import tomllib
from decimal import Decimal

import pytest

from mdrgen.common.errors import InputError
from mdrgen.program.sensors import Conversion, SensorSpec
from mdrgen.program.settings import Agent, Radio, Settings, Target
from mdrgen.project.deployment import input_files, load_deployment, load_model
from mdrgen.project.deployment.lines import line_of
from mdrgen.project.query import query_model
from tests.deployment.sites import DOORS, ROOMS, SITE, load_site, write_site

PEERS = 'peers = "adjacent(R)"'
GIVEN = '"heater(office)" = "true"'
INFER = 'infer = ["fire(R)"]'
BOUND = "bound = 0.04"
THRESHOLDS = "thresholds = [8.2, 40]"


def test_a_site_expands_into_agents(tmp_path):
    site = load_site(tmp_path)
    assert site.agents[1] == Agent(
        "mote_hall",
        (Target("fire(hall)"),),
        ("temp(hall)", "smoke(hall)"),
        ("mote_lab", "mote_office"),
        Settings(bound=0.04),
    )
    conversion = Conversion((820, 4000), (0, 1, 2), Decimal(100), (-4000, 12500))
    assert site.sensors["temp(lab)"] == SensorSpec(
        "temp(lab)", "mote_lab", "lab_temp", 40, 1e-6, conversion, states=("cold", "warm", "hot")
    )
    assert site.sensors["smoke(lab)"] == SensorSpec(
        "smoke(lab)", "mote_lab", "smoke(lab)", states=("false", "true")
    )
    assert (site.given, site.radio) == ({"heater(office)": 1}, Radio(120, 0.1))
    assert not any(name.startswith("echo") for name in site.network.names())


# The line that the error must name ends in "#!".
MISTAKES = [
    (BOUND, "bund = 0.04 #!", "bund: unknown key; did you mean 'bound'"),
    (BOUND, "bound = nan #!", "finite"),
    (BOUND, "bound = 1e999 #!", "finite"),
    (BOUND, "bound = -0.1 #!", "above 0 and at most 1"),
    (BOUND, 'bound = "0.1" #!', "must be a number, not the text"),
    (BOUND, "bound = true #!", "must be a number"),
    (BOUND, "bound = 0,1 #!", "not valid TOML"),
    (BOUND, f"{BOUND}\nalarm = 0.5 #!", r"alarm: contradicts bound \(line 2\)"),
    (BOUND, "margin = 0.1 #!", "needs a decision"),
    (BOUND, "bits = 12 #!", "one of 8, 16"),
    (BOUND, "flash = 1.5 #!", "whole number"),
    (BOUND, 'minimize = "costs" #!', "did you mean 'cost'"),
    (BOUND, 'risk = 0.1\nsearch = "paper" #!', "contradicts risk"),
    (PEERS, "alarm = 0.5\nmost_likely = true #!", "contradicts agents.alarm"),
    (PEERS, "margin = 0.1 #!", "needs a decision"),
    (PEERS, 'peers = "adjacnt(R)" #!', r"did you mean 'adjacent\(R\)'"),
    (PEERS, 'peers = "adjacent(S)" #!', "neither an individual nor a parameter"),
    (PEERS, 'peers = [\n"mote_lab",\n"mote_hal", #!\n]', "did you mean 'mote_hall'"),
    (PEERS, '[[agents]]\nname = "mote_lab" #!', "two agents are named"),
    (PEERS, '[[agents]]\nname = "x"\nsensors = "smoke(hall)" #!', "two owners, mote_hall and x"),
    (PEERS, '[[agents]] #!\nsensors = "heater(lab)"', "agents.name: is missing"),
    (INFER, 'infer = "fire(lab),fire(hall)" #!', "give each on its own"),
    (INFER, 'infer = "fire(R)=maybe" #!', "has no state 'maybe'"),
    (INFER, 'infer = "fire(R)=true" #!\nmost_likely = true', "whole variables"),
    (INFER, 'infer = "fire(R)=true" #!\njoint = true', "whole variables"),
    (INFER, 'infer = "fire(S)" #!\nmost_likely = true', "set joint"),
    (INFER, 'infer = "fire(R, S)" #!', "1 argument"),
    ('    "smoke(R)",', '"smok(R)", #!', "did you mean 'smoke"),
    ('"mote_{R}"', '"mote" #!', r"put \{R\} in the name"),
    ('"mote_{R}"', '"mote_{S}" #!', "not a parameter"),
    ('"R in room"', '"R in rooms" #!', "did you mean 'room'"),
    ('"R in room"', '"room" #!', "R in room"),
    ('"fire.kb"', '"fires.kb" #!', "did you mean 'fire.kb'"),
    ('[sensors."temp(R)"]', '[sensors."temp(attic)"] #!', "attic"),
    ('[sensors."temp(R)"]', '[sensors."echo(R,attic)"] #!', "matches no variable"),
    ("[radio]", '[sensors."temp(S)"]\ncost = 2 #!\n[radio]', "neither is more specific"),
    ("[radio]", '[sensors."smoke(R)"]\nstates = [0, 2] #!\n[radio]', "has no state"),
    ("valid = [-40, 125]", "valid = [125, -40] #!", "ascending"),
    ("valid = [-40, 125]", "valid = [inf, inf] #!", "finite"),
    (BOUND, f"a{'.a' * 200} = 1 #!", "nests past the limit"),
    ("cost = 40", "cost = -1 #!", r'sensors."temp\(R\)".cost: must be at least 0'),
    ("cost = 40", "failure = 1 #!", "below 1"),
    ("cost = 40", 'states = ["cold", "hot", "cold"] #!', "leaves out the state 'warm'"),
    (THRESHOLDS, "thresholds = [40, 8.2] #!", "ascending"),
    (THRESHOLDS, "thresholds = [40] #!", "need 2 threshold"),
    (THRESHOLDS, "thresholds = [9.075, 40] #!", "finer scale, such as 1000"),
    (THRESHOLDS, "thresholds = [1, 21474836.48] #!", "int32"),
    ("valid = [-40, 125]", "valid = [10, 125] #!", "must include"),
    ("scale = 100", "scale = 0 #!", "above 0"),
    ("loss = 0.1", "los = 0.1 #!", "did you mean 'loss'"),
    (GIVEN, '"heater(office)" = "ture" #!', "did you mean 'true'"),
    (f"[given]\n{GIVEN}", '[given] #!\n"fire(lab)" = true\n"temp(lab)" = "cold"', "impossible"),
    (GIVEN, '"heater(Office)" = true #!', "did you mean 'office'"),
    (ROOMS, 'room = ["lab", "hall", "office", "lab"] #!', "twice"),
    ('office = ["hall"]', 'ofice = ["hall"] #!', "did you mean 'office'"),
    ('office = ["hall"]', 'office = ["hal"] #!', "did you mean 'hall'"),
    ('office = ["hall"]', 'symmetric = "yes" #!', "true or false"),
]


@pytest.mark.parametrize(("old", "new", "cause"), MISTAKES)
def test_a_mistake_names_its_line_and_cause(tmp_path, old, new, cause):
    path = write_site(tmp_path, (old, new))
    with pytest.raises(InputError, match=cause) as caught:
        load_deployment(path)
    assert caught.value.place.file == str(path)
    assert path.read_text().split("\n")[caught.value.place.line - 1].endswith("#!")


def test_lines_are_found_in_any_toml():
    text = '''a = """\n[b]\nc = 1""""\n"d.e" . f = {g = [[1], [\n2]], h = {}, i = 3}\n'''
    text += "[[j]] # k = 1\n[[j]]\n[j.l]\nm = 1979-05-27 07:32:00\nn = [{o = 1},\n{o = '#'}]"
    assert tomllib.loads(text)["j"][1]["l"]["n"][1]["o"] == "#"
    lines = {
        ("b",): None,
        ("d.e", "f", "g", 1, 0): 5,
        ("d.e", "f", "i"): 5,
        ("j", 0, "k"): 6,
        ("j", 1, "l", "m"): 9,
        ("j", 1, "l", "n", 1, "o"): 11,
    }
    assert {path: line_of(text, path) for path in lines} == lines


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (GIVEN, '"heater(office)" = true'),
        (GIVEN, '"heater( office )" = " TRUE"'),
        (INFER, 'infer = " fire( R )"'),
        (INFER, 'infer = ["fire({R})", "fire(R)"]'),
        ('"R in room"', '"R ∈ room"'),
        ("[[agents]]", "[agents]"),
        ("model", "\ufeffmodel"),
        ("scale = 100", "scale = 1e2\nstates = ['Cold', 'WARM', 'hot']"),
        (DOORS, 'symmetric = true\nlab = "hall"\noffice = ["hall"]'),
    ],
)
def test_other_spellings_mean_the_same(tmp_path, old, new):
    clean, other = load_site(tmp_path), load_site(tmp_path, (old, new))
    assert (other.agents, other.sensors, other.given) == (clean.agents, clean.sensors, clean.given)


@pytest.mark.parametrize(
    ("top", "own", "overrides", "settings"),
    [
        ("alarm = 0.5\nmargin = 0.1", "bound = 0.2", {}, Settings(bound=0.2)),
        ("margin = 0.1\nbits = 16", "alarm = 0.5", {}, Settings(alarm=0.5, margin=0.1, bits=16)),
        ("most_likely = true", "most_likely = false", {}, Settings()),
        ("", "", {"alarm": 0.5, "bits": 16}, Settings(alarm=0.5, bits=16)),
        ("risk = 0.1", "", {"search": "paper"}, Settings(search="paper")),
        ("search = 'paper'", "alarm = 0.5", {}, Settings(alarm=0.5)),
        ("alarm = 0.5", "most_likely = false", {}, Settings(alarm=0.5)),
        ("", "alarm = 0.5\nmargin = 0.1", {"bound": 0.1, "risk": None}, Settings(bound=0.1)),
        (BOUND, "risk = 0.1", {"most_likely": True, "risk": 0}, Settings(most_likely=True)),
        ("minimize = 'flash'", "minimize = 'default'", {"flash": 90}, Settings(flash=90)),
    ],
)
def test_later_settings_replace_inherited_ones(tmp_path, top, own, overrides, settings):
    site = load_site(tmp_path, (BOUND, top), (PEERS, own), **overrides)
    assert {agent.settings for agent in site.agents} == {settings}


def test_the_most_specific_entry_wins_key_by_key(tmp_path):
    site = load_site(
        tmp_path,
        ("[sensors.", '[sensors."temp(lab)"]\ncost = 7\n[sensors.'),
        ("[radio]", '[sensors."fire(R)"]\ncolumn = "{R} burns"\n[radio]'),
        (GIVEN, f'{GIVEN}\n"heater(R)" = false\n"echo(R,R)" = true\n"echo(R,S)" = false'),
    )
    lab, hall = site.sensors["temp(lab)"], site.sensors["temp(hall)"]
    assert (lab.cost, hall.cost, lab.column, lab.conversion) == (7, 40, "lab_temp", hall.conversion)
    assert site.labels["fire(hall)"].column == "hall burns"
    names = ("heater(office)", "heater(lab)", "echo(lab,lab)", "echo(lab,hall)")
    assert [site.given[name] for name in names] == [1, 0, 1, 0]


def test_a_state_may_cover_two_ranges(tmp_path):
    band = '[sensors."smoke(R)"]\nthresholds = [-1, 1]\nstates = [true, false, true]\n[radio]'
    site = load_site(tmp_path, ("[radio]", band))
    assert site.sensors["smoke(lab)"].conversion == Conversion((-1, 1), (1, 0, 1))


def test_a_free_parameter_means_all_individuals(tmp_path):
    hub = '[[agents]]\nname = "hub"\ninfer = "fire(S)=true"\nsensors = "echo(lab,S)"'
    agent = load_site(tmp_path, (PEERS, hub)).agents[-1]
    assert agent.sensors == ("echo(lab,lab)", "echo(lab,hall)", "echo(lab,office)")
    assert agent.targets == tuple(Target(f"fire({r})", 1) for r in ("lab", "hall", "office"))
    assert agent.peers is None


def test_a_relation_reaches_the_agents_of_every_block(tmp_path):
    probes = f'{PEERS}\n[[agents]]\neach = "S in room"\nname = "p_{{S}}"\nsensors = "heater(S)"'
    assert load_site(tmp_path, (PEERS, probes)).agents[0].peers == ("mote_hall", "p_hall")


def test_individuals_may_be_numbers_or_capitalised(tmp_path):
    site = load_site(
        tmp_path,
        (ROOMS, 'room = [1, "Lab", "R", "symmetric"]'),
        (DOORS, '1 = ["Lab"]\nsymmetric = [1]'),
        (GIVEN, '"heater(Lab)" = true'),
    )
    assert site.given == {"heater(Lab)": 1}
    assert site.sensors["temp(1)"].column == "1_temp"
    assert [agent.sensors[0] for agent in site.agents[:3]] == ["temp(1)", "temp(Lab)", "temp(R)"]
    assert [agent.peers for agent in site.agents] == [("mote_Lab",), (), (), ("mote_1",)]


@pytest.mark.parametrize("rooms", [ROOMS, 'room = { relation = "adjacent" }'])
@pytest.mark.parametrize(
    "text",
    [
        "lab,hall\nhall,office",
        "from,to\nlab,hall\nhall,office\n",
        "\ufeffRoom;Next to\r\n lab ; hall \r\n;\r\n\r\nhall;office;\r\n",
        'Doors of the east wing\n\nsource\ttarget\n"lab"\t"hall"\nhall\toffice\nhall\tlab\n',
        "sep=;\n# by hand\nlab;hall\nhall;office\n",
    ],
)
def test_pairs_as_people_save_them(tmp_path, rooms, text):
    (tmp_path / "doors.csv").write_text(text, newline="")
    edits = (ROOMS, rooms), (DOORS, 'file = "doors.csv"\nsymmetric = true')
    site = load_site(tmp_path, *edits)
    assert [path.name for path in input_files(tmp_path / "site.toml")][1:] == [
        "fire.kb",
        "doors.csv",
    ]
    peers = {agent.name: set(agent.peers) for agent in load_site(tmp_path).agents}
    assert {agent.name: set(agent.peers) for agent in site.agents} == peers


@pytest.mark.parametrize("rooms", [ROOMS, 'room = { relation = "adjacent" }'])
@pytest.mark.parametrize(
    "text",
    [
        "To,From\nhall,lab\noffice,hall",
        ",wing,source,target\n0,north,lab,hall\n1,south,hall,office",
        "room;neighbour;metres\nlab;hall;3,5\nhall;office;4",
    ],
)
def test_a_pair_keeps_its_direction_among_other_columns(tmp_path, rooms, text):
    (tmp_path / "doors.csv").write_text(text)
    site = load_site(tmp_path, (ROOMS, rooms), (DOORS, 'file = "doors.csv"'))
    assert [agent.peers for agent in site.agents] == [("mote_hall",), ("mote_office",), ()]


@pytest.mark.parametrize("ends", ["[-inf, 125]", "[-1e12, 125]"])
def test_a_valid_range_may_be_open(tmp_path, ends):
    site = load_site(tmp_path, ("[-40, 125]", ends))
    assert site.sensors["temp(lab)"].conversion.valid == (-(2**31), 12500)


def test_a_star_stands_for_any_text(tmp_path):
    stars = '[sensors."*"]\ncost = 3\n[sensors."smo*"]\ncost = 4\n[radio]'
    site = load_site(tmp_path, ("[radio]", stars), (INFER, 'infer = ["fi*({R})", "*ter(h*)=true"]'))
    assert [site.sensors[name].cost for name in ("temp(lab)", "smoke(lab)")] == [40, 4]
    targets = [(target.variable, target.state) for target in site.agents[0].targets]
    assert targets == [("fire(lab)", None), ("heater(hall)", 1)]
    with pytest.raises(InputError, match=r"the pattern 'z\*' matches no variable"):
        load_site(tmp_path, (INFER, 'infer = "z*"'))


def test_a_star_in_an_individuals_name_is_no_pattern(tmp_path):
    site = load_site(tmp_path, (ROOMS, 'room = ["lab", "hall", "office", "h*"]'))
    assert site.agents[3].sensors == ("temp(h*)", "smoke(h*)")
    assert list(query_model(tmp_path / "site.toml", "fire( 'h*' )")) == ["fire(h*)"]


def test_an_empty_type_makes_no_agents(tmp_path):
    guests = '[[agents]]\neach = "G in guest"\nname = "{G}"\n[[agents]]'
    nobody = (ROOMS, f"{ROOMS}\nguest = []")
    assert len(load_site(tmp_path, nobody, ("[[agents]]", guests)).agents) == 3
    with pytest.raises(InputError, match="agents: there are none"):
        load_site(tmp_path, nobody, ("R in room", "R in guest"))


def test_names_that_only_look_alike_are_explained(tmp_path):
    (tmp_path / "fire.kb").write_text("variable café. p(café) = 0.1.", encoding="utf-8")
    with pytest.raises(InputError, match="accents are stored another way"):
        load_model(tmp_path / "fire.kb")[0].part(["cafe\u0301"])


def test_columns_that_name_no_individual_are_ignored(tmp_path):
    (tmp_path / "doors.csv").write_text("door,a,b,metres\nd1,lab,hall,3\nd2,office,hall,4")
    site = load_site(tmp_path, (DOORS, 'file = "doors.csv"'))
    assert [agent.peers for agent in site.agents] == [("mote_hall",), (), ("mote_hall",)]


@pytest.mark.parametrize(
    ("rooms", "text", "cause"),
    [
        (ROOMS, "lab,hal\nhall,office", "doors.csv:1: 'hal' is not under .* did you mean 'hall'"),
        (ROOMS, "lab,hall\nhall,office,lab", "doors.csv:2: has 3 fields"),
        (ROOMS, "lab hall\n", "no pairs"),
        ('room = { relation = "adjacent" }', "here,there\nhall,office", "set header"),
        ('room = ["lab", "hall", "office", "file"]', "lab,hall", "also an individual"),
    ],
)
def test_unclear_pairs_are_refused(tmp_path, rooms, text, cause):
    (tmp_path / "doors.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_site(tmp_path, (ROOMS, rooms), (DOORS, 'file = "doors.csv"'))


@pytest.mark.parametrize(
    ("rooms", "text"),
    [
        ('{ file = "rooms.csv" }', "Room\nw1\n\n w2 \n"),
        ('"rooms.csv"', "w1\r\nw2"),
        ('{ file = "rooms.csv", column = "id" }', "```\nid,area\nw1,4\nw2,5\nTotal,9\n```\n"),
        ('{ file = "rooms.csv", column = "id" }', "Our rooms\nfloor;ID\n1;w1\n;\n2;w2\n"),
        ('{ count = 2, prefix = "w" }', ""),
    ],
)
def test_many_individuals_need_no_typing(tmp_path, rooms, text):
    (tmp_path / "rooms.csv").write_text(text, newline="")
    site = load_site(tmp_path, (ROOMS, f"room = {rooms}"), (DOORS, ""), (GIVEN, ""))
    assert [agent.name for agent in site.agents] == ["mote_w1", "mote_w2"]


def test_only_compiling_needs_agents(tmp_path):
    path = write_site(tmp_path, (SITE[SITE.index("[[agents]]") :], ""))
    model, given = load_model(path)
    assert "echo(lab,hall)" in model
    assert given == {"heater(office)": 1}
    with pytest.raises(InputError, match="no agents"):
        load_deployment(path)


@pytest.mark.parametrize("value", ["[" * 5000, "9" * 5000, "1e" + "9" * 30, "1e-999999999"])
def test_extreme_values_are_refused(tmp_path, value):
    with pytest.raises(InputError):
        load_site(tmp_path, ("scale = 100", f"scale = {value}"))


ODD_VALUES = (
    *("0", "-1", "1", "0.5", "1e300", "inf", "true", "1979-05-27", "[]", "{}", "[[1]]", "[{}]"),
    *('""', '"R"', '"{R}"', '"{}"', '"("', '"="', '"\\u0000"', '"room"', '"temp(R)"', '"lab"'),
    *('"temp(S)=hot"', '"{X}({Y})"', '"adjacent(lab)"', '["lab", 1]', "{ file = 1 }", '"."'),
    *("{ relation = 'adjacent' }", "{ file = 'fire.kb' }", "{ count = 0 }", "[1, 2]", "[true]"),
)
ODD_KEYS = (*re.findall(r"^(\S+) =", SITE, re.MULTILINE), "alarm", "joint", "states", "file", '""')


@pytest.mark.parametrize("seed", range(4))
def test_any_file_gives_a_deployment_or_an_input_error(tmp_path, seed):
    rng, path, loaded = random.Random(seed), write_site(tmp_path), 0
    for _ in range(250):
        lines = SITE.split("\n")
        for at in rng.sample(range(1, len(lines)), rng.randint(1, 2)):
            key, value = lines[at].partition(" =")[0], rng.choice(ODD_VALUES)
            cut = rng.randint(0, len(lines[at]))
            changes = [f"{key} = {value}"] * 3 + [f"{rng.choice(ODD_KEYS)} = {value}", ""]
            lines[at] = rng.choice([*changes, lines[at][:cut] + lines[at][cut + 1 :]])
        path.write_text("\n".join(lines))
        try:
            loaded += bool(load_deployment(path).agents)
        except InputError as error:
            assert error.place, error
    assert loaded
