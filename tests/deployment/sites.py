"""A small fire model, and deployments of it."""

from mdrgen.project.deployment import load_deployment

FIRE = """
variable fire(room).
variable heater(room).
variable smoke(room).
variable temp(room): cold, warm, hot.
variable echo(room, room).

p(fire(R)) = 0.03.
p(heater(R)) = 0.25.
p(echo(R, S)) = 0.5.

fire(R), heater(R) -> temp(R).
p(temp(R) | fire(R)) = [0, 0.1, 0.9].
p(temp(R) | ~fire(R), heater(R)) = [0.1, 0.7, 0.2].
p(temp(R) | ~fire(R), ~heater(R)) = [0.5, 0.5, 0].

fire(R), exists S in adjacent(R): fire(S) -> smoke(R).
p(smoke(R) | fire(R)) = 0.9.
p(smoke(R) | ~fire(R), exists S in adjacent(R): fire(S)) = 0.3.
p(smoke(R) | ~fire(R), ~exists S in adjacent(R): fire(S)) = 0.02.
"""

SITE = """\
model = "fire.kb"
bound = 0.04

[individuals]
room = ["lab", "hall", "office"]

[relations.adjacent]
lab = ["hall"]
hall = ["lab", "office"]
office = ["hall"]

[given]
"heater(office)" = "true"

[sensors."temp(R)"]
cost = 40
thresholds = [8.2, 40]
scale = 100
valid = [-40, 125]
column = "{R}_temp"

[radio]
cost = 120
loss = 0.1

[[agents]]
each = "R in room"
name = "mote_{R}"
infer = ["fire(R)"]
sensors = [
    "temp(R)",  # a comment with "quotes" and [brackets]
    "smoke(R)",
]
peers = "adjacent(R)"
"""

ROOMS = 'room = ["lab", "hall", "office"]'
DOORS = 'lab = ["hall"]\nhall = ["lab", "office"]\noffice = ["hall"]'


def write_site(folder, *edits):
    """Write SITE with each (old, new) replaced, and return its path."""
    text = SITE
    for old, new in edits:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    (folder / "fire.kb").write_text(FIRE)
    (folder / "site.toml").write_text(text)
    return folder / "site.toml"


def load_site(folder, *edits, **overrides):
    return load_deployment(write_site(folder, *edits), overrides)


def grid_edits(folder, width, height):
    """Write a grid's doors, and return the edits that deploy on it."""
    cells = [(x, y) for y in range(height) for x in range(width)]
    pairs = [f"r{x}_{y},r{x + 1}_{y}" for x, y in cells if x + 1 < width]
    pairs += [f"r{x}_{y},r{x}_{y + 1}" for x, y in cells if y + 1 < height]
    (folder / "doors.csv").write_text("\n".join(pairs))
    return [
        (ROOMS, 'room = { relation = "adjacent" }'),
        (DOORS, 'file = "doors.csv"\nsymmetric = true'),
        ('"heater(office)" = "true"', ""),
    ]
