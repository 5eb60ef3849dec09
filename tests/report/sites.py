"""Small deployments to report on, and a way to look into a page."""

import json
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np

from mdrgen.network.formats import write_bif
from mdrgen.network.model.network import Network, Variable
from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment, network_deployment
from mdrgen.project.output import write_output

ROOMS = """
variable fire(room).
variable smoke(room).
p(fire(R)) = 0.2.
fire(R), exists S in adjacent(R): fire(S) -> smoke(R).
p(smoke(R) | fire(R)) = 0.95.
p(smoke(R) | ~fire(R), exists S in adjacent(R): fire(S)) = 0.5.
p(smoke(R) | ~fire(R), ~exists S in adjacent(R): fire(S)) = 0.02.
"""

HOSTILE = [
    "</script><script>window.hurt=1</script>",
    '"><img src=http://127.0.0.1:1/ onerror=hurt=1>',
    "a\\N &amp; {{ 7*7 }} <!-- é火 \\",
    "\x1b[2J\nnext",
]


def compiled(deployment, folder):
    build = compile_deployment(deployment)
    write_output(build, folder)
    return build


def from_text(folder, model, deployment, model_name="model.kb"):
    (folder / model_name).write_text(model)
    (folder / "mdrgen.toml").write_text(f'model = "{model_name}"\n{deployment}')
    return compiled(load_deployment(folder / "mdrgen.toml"), folder)


def from_network(folder, network, infer, **settings):
    sensors = [name for name, children in network.children.items() if not children]
    return compiled(network_deployment(network, infer, sensors, "mote", **settings), folder)


def rooms(folder, columns, rows):
    """A grid of rooms, whose motes can ask those next door."""
    names = {(x, y): f"r{x}_{y}" for y in range(rows) for x in range(columns)}
    lines = ["[individuals]", f"room = {json.dumps(list(names.values()))}", "[relations.adjacent]"]
    for (x, y), name in names.items():
        near = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)]
        lines.append(f"{name} = {json.dumps([names[at] for at in near if at in names])}")
    lines += ["[[agents]]", 'each = "R in room"', 'name = "mote_{R}"', 'peers = "adjacent(R)"']
    lines += ['infer = ["fire(R)=true"]', 'sensors = ["smoke(R)"]']
    return from_text(folder, ROOMS, "\n".join(lines))


def witnesses(folder, count):
    """One cause and many alike sensors: a small diagram, and a tree of about 2^count paths."""
    model = """
        variable cause. variable says(witness). p(cause) = 0.3. cause -> says(W).
        p(says(W) | cause) = 0.7. p(says(W) | ~cause) = 0.3.
    """
    deployment = f"""
        [individuals]
        witness = {{ count = {count}, prefix = "w" }}
        [[agents]]
        name = "judge"
        infer = ["cause=true"]
        sensors = ["says(W)"]
    """
    return from_text(folder, model, deployment)


def hostile(folder):
    """Two motes whose own names, variables and states would all be code if they could."""
    first, second, third, fourth = HOSTILE
    table = np.array([[0.8, 0.2], [0.3, 0.7]])
    network = Network.of(
        [
            Variable("cause", (first, third), (), np.array([0.5, 0.5])),
            Variable(first, (second, third), ("cause",), table),
            Variable("<b>peer", (first, fourth), ("cause",), table[::-1] ** 2 / [[0.58], [0.68]]),
        ]
    )
    deployment = f"""
        [[agents]]
        name = {json.dumps("../" + second)}
        infer = ["cause"]
        sensors = [{json.dumps(first)}]
        [[agents]]
        name = {json.dumps(first)}
        sensors = ["<b>peer"]
    """
    return from_text(folder, write_bif(network), deployment, "<i>&.bif")


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag in ("meta", "link"):
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def parsed(path):
    """Return a page's root element, with scripts off. Its tags must nest."""
    reader = _Reader()
    reader.feed(path.read_text(encoding="utf-8"))
    return reader.tree.close()


def text(element):
    return " ".join("".join(element.itertext()).split())


def rows(element, kind):
    """Return the cells' text, of the first table of a class."""
    body = element.find(f".//table[@class='{kind}']/tbody")
    return [[text(cell) for cell in row] for row in body]


def building(folder):
    """Motes on batteries, with a shared rail, a derived signal, split requests and pinned ids."""
    model = """
        variable busy(room). variable motion(room). variable co2(room). variable warm(room).
        variable humid(room). variable open.
        p(open) = 0.5. open -> busy(R). p(busy(R) | open) = 0.9. p(busy(R) | ~open) = 0.05.
        busy(R) -> motion(R). p(motion(R) | busy(R)) = 0.9. p(motion(R) | ~busy(R)) = 0.03.
        busy(R) -> co2(R). p(co2(R) | busy(R)) = 0.9. p(co2(R) | ~busy(R)) = 0.1.
        busy(R) -> warm(R). p(warm(R) | busy(R)) = 0.7. p(warm(R) | ~busy(R)) = 0.2.
        busy(R) -> humid(R). p(humid(R) | busy(R)) = 0.7. p(humid(R) | ~busy(R)) = 0.3.
    """
    deployment = """
        period = "1min"
        battery = "1000mAh"
        cost_unit = "10uC"
        sleep_current = "2uA"
        listen_cost = 5
        individuals.room = ["laboratory_on_the_second_floor", "hall"]
        nodes = { mote_laboratory_on_the_second_floor = 17, hall_sensors = 40 }
        radio = { cost = 4, loss = 0.05 }
        sensors."co2(R)" = { cost = 300, failure = 0.02 }
        groups.sht4x = { sensors = ["warm(R)", "humid(R)"], cost = 15 }
        [[agents]]
        name = "mote_laboratory_on_the_second_floor"
        infer = ["busy(laboratory_on_the_second_floor)=true"]
        sensors = ["motion(laboratory_on_the_second_floor)", "warm(laboratory_on_the_second_floor)",
            "humid(laboratory_on_the_second_floor)"]
        bound = 0.1
        wake_cost = 2
        [[agents]]
        name = "gateway"
        infer = ["open"]
        peers = ["hall_sensors"]
        errors = { true = 0.25, false = 0.25 }
        most_silent = 1
        [[agents]]
        name = "hall_sensors"
        sensors = ["motion(hall)", "co2(hall)"]
    """
    return from_text(folder, model, deployment)


def sleeper(folder, answer="false"):
    """A controller that is spelt out, so that no search runs. Its step 4 only sleeps on."""
    model = """
        variable leak. variable wet. previous leak -> leak. leak -> wet.
        p(leak | previous leak) = 0.98. p(leak | ~previous leak) = 0.002.
        p(wet | leak) = 0.9. p(wet | ~leak) = 0.05.
    """
    deployment = f"""
        period = "1min"
        [[agents]]
        name = "sink"
        infer = ["leak"]
        sensors = ["wet"]
        errors = 0.9
        wake_cost = 3
        change_cost = 100
        rules = [
            {{ step = 1, read = "wet", then = [2, 3] }},
            {{ step = 2, answer = "false", sleep = 4, next = 4 }},
            {{ step = 3, answer = "false", next = 5 }},
            {{ step = 4, answer = "{answer}", sleep = 3 }},
            {{ step = 5, read = "wet", then = [2, 6] }},
            {{ step = 6, answer = "true", sleep = 2, next = 5 }},
        ]
    """
    return from_text(folder, model, deployment)


def timid(folder):
    """A rare event: at a slightly lower accuracy, the cheapest mote never reports it."""
    model = "variable fire. variable s. fire -> s. p(fire) = 0.1. p(s | fire) = 0.9. "
    agents = 'agents = [{ name = "a", infer = ["fire"], sensors = ["s"], accuracy = 0.91 }]'
    return from_text(folder, f"{model} p(s | ~fire) = 0.08.", agents)
