"""Small deployments that between them use all that `verify` checks, and ways to spoil their C."""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mdrgen.project.compiler import compile_deployment
from mdrgen.project.deployment import load_deployment
from mdrgen.project.output import write_output

FIRE = """
variable fire(room).
variable temp(room): cold, warm, hot.
variable smoke(room).
variable flame(room): dark, bright, blinded.
p(fire(R)) = 0.1.
fire(R) -> temp(R).
p(temp(R) | fire(R)) = [0, 0.2, 0.8].
p(temp(R) | ~fire(R)) = [0.5, 0.45, 0.05].
fire(R), exists S in adjacent(R): fire(S) -> smoke(R).
p(smoke(R) | fire(R)) = 0.9.
p(smoke(R) | ~fire(R), exists S in adjacent(R): fire(S)) = 0.6.
p(smoke(R) | ~fire(R), ~exists S in adjacent(R): fire(S)) = 0.02.
fire(R) -> flame(R).
p(flame(R) | fire(R)) = [0.5, 0.5, 0].
p(flame(R) | ~fire(R)) = [1, 0, 0].
"""

ROOMS = """
[individuals]
room = ["lab", "hall"]
[relations.adjacent]
lab = ["hall"]
hall = ["lab"]
[sensors."temp(R)"]
cost = 3
thresholds = [-18.5, 400]
scale = 100
valid = [-400, 1250]
[sensors."smoke(R)"]
failure = 0.05
[[agents]]
each = "R in room"
name = "{R}"
infer = ["fire(R)"]
sensors = ["flame(R)", "temp(R)", "smoke(R)"]
"""
"""Two agents with one table, that has silence, a peer and impossible readings."""

WITNESSES = """
variable cause.
variable says(witness).
p(cause) = 0.3.
cause -> says(W).
p(says(W) | cause) = 0.7.
p(says(W) | ~cause) = 0.2.
"""

COURT = f"""
[individuals]
witness = {[f"w{i}" for i in range(30)]}
[[agents]]
name = "judge"
infer = ["cause=true"]
sensors = ["says(W)"]
"""
"""Too many combinations to list."""


@cache
def compiled(settings="", model=FIRE, agents=ROOMS):
    with TemporaryDirectory() as folder:
        Path(folder, "model.kb").write_text(model)
        Path(folder, "mdrgen.toml").write_text(f'model = "model.kb"\n{settings}\n{agents}')
        return compile_deployment(load_deployment(Path(folder, "mdrgen.toml")))


def written(build, parent):
    folder = parent / "out put"
    shutil.rmtree(folder, ignore_errors=True)
    write_output(build, folder)
    return folder


def edit(path, old, new):
    text = path.read_text()
    assert old in text, f"{path.name} no longer holds {old!r}"
    path.write_text(text.replace(old, new, 1))


def wrap_decide(folder, name, body):
    """Put a function with this body in front of an agent's NAME_decide, which is then `real`."""
    source = folder / f"{name}.c"
    source.write_text(
        f"#define {name}_decide real\n{source.read_text()}\n#undef {name}_decide\n"
        f"mdr_status {name}_decide(mdr_read_fn read, void *user, {name}_result *result)\n"
        f"{{ {body} }}\n"
    )


def spoil_both_forms(folder, name, before="", after=""):
    """Run `before` on each `reading`, and `after` on each decision's `status` and `result`."""
    source, words = folder / f"{name}.c", ("decide", "feed", "finish")
    source.write_text(
        "".join(f"#define {name}_{word} real_{word}\n" for word in words)
        + source.read_text()
        + "".join(f"#undef {name}_{word}\n" for word in words)
        + f"""
        static mdr_read_fn given;
        static int taken(int reading) {{ {before}; return reading; }}
        static int relay(unsigned sensor, void *user) {{ return taken(given(sensor, user)); }}
        static mdr_status ended(mdr_status status, {name}_result *result)
        {{ {after}; return status; }}
        mdr_status {name}_decide(mdr_read_fn read, void *user, {name}_result *result)
        {{ given = read; return ended(real_decide(relay, user, result), result); }}
        mdr_status {name}_feed({name}_walk *walk, int reading)
        {{ return real_feed(walk, taken(reading)); }}
        mdr_status {name}_finish(const {name}_walk *walk, {name}_result *result)
        {{ return ended(real_finish(walk, result), result); }}
        """
    )


LEAK = """
variable leak(room).
variable damp(room): dry, moist, wet.
variable flow(room).
previous leak(R) -> leak(R).
p(leak(R) | previous leak(R)) = 0.96.
p(leak(R) | ~previous leak(R)) = 0.005.
leak(R) -> damp(R).
p(damp(R) | leak(R)) = [0.1, 0.3, 0.6].
p(damp(R) | ~leak(R)) = [0.8, 0.15, 0.05].
leak(R) -> flow(R).
p(flow(R) | leak(R)) = 0.95.
p(flow(R) | ~leak(R)) = 0.02.
"""

_CELLAR = """
period = "10s"
errors = { true = 0.15, false = 0.03 }
[individuals]
room = %s
[sensors."flow(R)"]
cost = 9
[sensors."damp(R)"]
failure = 0.02
%s
[[agents]]
each = "R in room"
name = "{R}"
infer = ["leak(R)"]
wake_cost = 2
change_cost = 5
"""
_MEASURED = "thresholds = [30, 70]\nvalid = [0, 100]\nmissing = [55]"
_BOTH = 'sensors = ["damp(R)", "flow(R)"]\n'


def controller():
    """A lone mote that remembers and sleeps."""
    return compiled("", LEAK, _CELLAR % (["cellar"], _MEASURED) + _BOTH)


def controller_with_no_period():
    return compiled("", LEAK, _CELLAR.replace('period = "10s"', "") % (["cellar"], "") + _BOTH)


def controller_of_a_signal():
    signal = 'deviation = "probe"\nrounds = 8\nthresholds = [-1.5, 4]\n[sensors.probe]\nscale = 10'
    return compiled("", LEAK, _CELLAR % (["cellar"], signal) + _BOTH)


def controllers_with_peers():
    """Each asks a meter for its flow. The pinned ids are sparse, and not in the agents' order."""
    meters = '[[agents]]\neach = "R in room"\nname = "meter_{R}"\nsensors = ["flow(R)"]\n'
    rest = f'sensors = ["damp(R)"]\n{meters}[radio]\ncost = 1\n[nodes]\ncellar = 900\nattic = 40'
    return compiled("", LEAK, _CELLAR % (["cellar", "attic"], _MEASURED) + rest)


PUMP = """
variable worn.
variable heat: low, high.
variable trend: falling, flat, rising.
variable level: low, high.
variable gap: narrow, wide.
p(worn) = 0.3.
worn -> heat.
p(heat | worn) = [0.3, 0.7].
p(heat | ~worn) = [0.8, 0.2].
worn -> trend.
p(trend | worn) = [0.1, 0.3, 0.6].
p(trend | ~worn) = [0.3, 0.6, 0.1].
worn -> level.
p(level | worn) = [0.25, 0.75].
p(level | ~worn) = [0.7, 0.3].
worn -> gap.
p(gap | worn) = [0.2, 0.8].
p(gap | ~worn) = [0.85, 0.15].
"""

SIGNALS = """
[sensors]
heat = { thresholds = [60], valid = [-40, 125], missing = [85], scale = 10, cost = 2 }
trend = { deviation = "heat", rounds = 16, thresholds = [-0.5, 1.25] }
level = { average = "heat", rounds = 16, thresholds = [50] }
gap = { difference = ["heat", "air"], thresholds = [12] }
air = { scale = 10, cost = 5 }
[[agents]]
name = "pump"
infer = ["worn"]
sensors = ["heat", "trend", "level", "gap"]
"""
"""Every kind of derived signal, all from one input."""

PLAIN = """
[sensors]
heat = { thresholds = [60], valid = [-40, 125], missing = [85], scale = 10 }
[groups.bus]
sensors = ["level", "gap"]
cost = 3
[[agents]]
name = "pump"
infer = ["worn"]
sensors = ["heat", "trend", "level", "gap"]
"""


def wrap_step(folder, name, before="", value="", after=""):
    """Run C `before` a step, on each raw `value`, and `after` it. Both forms get the fault."""
    source, include = folder / f"{name}.c", '#include "mdr_resume.h"'
    head = f"(\n{name}_memory *memory, mdr_raw_fn read, void *user, {name}_result *result)"
    source.write_text(source.read_text().replace(f"mdr_status {name}_step(", "mdr_status real("))
    edit(
        source,
        include,
        f"""
        static mdr_raw_fn given;
        static int32_t relay(unsigned input, void *user)
        {{ int32_t raw = given(input, user); {value}; return raw; }}
        mdr_status {name}_step{head}
        {{
            mdr_status status;
            given = read; {before}; status = real(memory, relay, user, result); {after};
            return status;
        }}
        {include}""",
    )


def recorded_as(build, **changes):
    """Return a lone agent's build with other figures in its certificate."""
    (mote,) = build.motes
    certificate = replace(mote.solution.certificate, **changes)
    solution = replace(mote.solution, evidence=certificate)
    return replace(build, motes=(replace(mote, solution=solution),))
