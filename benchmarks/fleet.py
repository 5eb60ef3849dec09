"""A fleet of 1,000 motes beside one of 25: each command's time, and the one image's size.

Each room's mote has two sensors, and its four neighbours as peers. Commands run as a user would
run them, start-up included. `--rounds` shortens the long simulations.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import print_table
from benchmarks.timing import Ran, mdrgen
from mdrgen.check.verify.image import DoesNotFitError, build_image
from mdrgen.check.verify.targets import installed_target
from mdrgen.common.files import shipped

GRIDS = ((5, 5), (40, 25))

MODEL = """
variable fire(room).
variable heater(room).
variable smoke(room).
variable temp(room): cold, warm, hot.

p(fire(R)) = 0.03.
p(heater(R)) = 0.25.

fire(R), heater(R) -> temp(R).
p(temp(R) | fire(R)) = [0.03, 0.17, 0.8].
p(temp(R) | ~fire(R), heater(R)) = [0.05, 0.65, 0.3].
p(temp(R) | ~fire(R), ~heater(R)) = [0.5, 0.48, 0.02].

fire(R), exists S in adjacent(R): fire(S) -> smoke(R).
p(smoke(R) | fire(R)) = 0.93.
p(smoke(R) | ~fire(R), exists S in adjacent(R): fire(S)) = 0.45.
p(smoke(R) | ~fire(R), ~exists S in adjacent(R): fire(S)) = 0.01.
"""

DEPLOYMENT = """
model = "fire.kb"

[individuals]
room = {rooms}

[relations.adjacent]
file = "walls.csv"
symmetric = true

[sensors."temp(R)"]
cost = 4
thresholds = [18.5, 40]
scale = 100
valid = [-40, 125]

[[agents]]
each = "R in room"
name = "mote_{{R}}"
infer = ["fire(R)=true"]
sensors = ["temp(R)", "smoke(R)"]
peers = "adjacent(R)"
"""

BOARD = """
#include "board.h"
volatile uint32_t mdr_in, mdr_out;
uint16_t board_node(void) { return (uint16_t)mdr_in; }
uint32_t board_next_round(void) { return mdr_in; }
unsigned board_ms(void) { return (unsigned)mdr_in; }
int board_sample(int port, int32_t *raw) { *raw = (int32_t)mdr_in; return port; }
void board_transmit(uint16_t to, const uint8_t *packet, unsigned length) { mdr_out = packet[0]; }
unsigned board_receive(uint8_t *packet, unsigned capacity, unsigned until) { return mdr_in; }
void board_decided(mdr_status status, const mdr_fleet_result *result) { mdr_out = result->p[0]; }
void mdr_job(void) { mote_run(); }
"""
"""The least board on which the example application links."""


def write_grid(folder: Path, width: int, height: int) -> Path:
    """Write the deployment of a grid of rooms, and return its path."""
    cells = [(x, y) for y in range(height) for x in range(width)]
    walls = [f"r{x}_{y},r{x + 1}_{y}\n" for x, y in cells if x + 1 < width]
    walls += [f"r{x}_{y},r{x}_{y + 1}\n" for x, y in cells if y + 1 < height]
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "fire.kb").write_text(MODEL)
    (folder / "walls.csv").write_text("".join(walls))
    rooms = json.dumps([f"r{x}_{y}" for x, y in cells])
    (folder / "mdrgen.toml").write_text(DEPLOYMENT.format(rooms=rooms))
    return folder / "mdrgen.toml"


def image_bytes(out: Path, target: str) -> str:
    """Return the flash of the example application with the fleet's image, start-up code and all."""
    example, board = shipped("firmware") / "mote", out.parent / "board.c"
    board.write_text(BOARD)
    sources = [board, example / "mote.c", out / "mdr_fleet.c", out / "mdr_radio.c"]
    try:
        return f"{build_image(installed_target(target), sources, [example, out]).flash_bytes:,}"
    except DoesNotFitError:
        return "does not fit"


def _sizes(outs: list[Path], compiles: list[Ran]) -> Iterator[list[object]]:
    manifests = [json.loads((out / "manifest.json").read_text()) for out in outs]
    tables = [{agent["table"]: agent["table_bytes"] for agent in m["agents"]} for m in manifests]
    small = compiles[0]
    yield ["distinct tables", *map(len, tables), "at most 12"]
    yield ["their bytes", *(f"{sum(sizes.values()):,}" for sizes in tables), ""]
    yield ["`compile`", *compiles, "under 1,000 MB"]
    ratios = (
        f"{ran.seconds / small.seconds:.1f} ({ran.cpu_seconds / small.cpu_seconds:.1f} CPU)"
        for ran in compiles
    )
    yield ["`compile` time, as a multiple", *ratios, "at most 8"]
    for target in ("cortex-m0", "avr"):
        yield [f"image on {target}, bytes", *(image_bytes(out, target) for out in outs), ""]
    for command in (["verify"], ["simulate"], ["simulate", "--fleet"], ["report"]):
        yield [f"`{' '.join(command)}`", *(mdrgen(*command, out) for out in outs), ""]


def _long_run(out: Path, motes: int, rounds: int) -> list[object]:
    faults = ["--loss", 0.3, "--delay", 0.05, "--duplicate", 0.05, "--dead", max(2, motes // 20)]
    ran = mdrgen("simulate", out, "--rounds", rounds, *faults, "--json")
    found = json.loads(ran.output)
    ours, everything = found["policy"], found["everything"]
    return [
        f"{motes:,}",
        len(found["conditions"]["dead"]),
        f"{found['decisions']:,}",
        sum(table["outside_promise"] + table["no_reading"] for table in found["tables"]),
        f"{found['worst_error']:.4f}",
        *(f"{ours[key]:.2f} of {everything[key]:.2f}" for key in ("reads", "messages", "cost")),
        ran,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=100_000)
    rounds = parser.parse_args().rounds
    names = [f"{width} by {height}" for width, height in GRIDS]
    with TemporaryDirectory() as work:
        sources = [write_grid(Path(work, str(i)), *grid) for i, grid in enumerate(GRIDS)]
        outs = [source.with_name("out") for source in sources]
        mdrgen("compile", sources[0], "-o", Path(work, "warm"))  # numba fills its cache once.
        compiles = [mdrgen("compile", source, "-o", source.with_name("out")) for source in sources]
        print_table(["", *names, "goal"], _sizes(outs, compiles))
        print(f"{rounds:,} rounds at 30% loss, with 5% delayed and 5% duplicated:\n")
        headers = ["motes", "dead", "decisions", "broken or unanswered", "worst error"]
        print_table(
            [*headers, "reads", "messages", "cost", "time"],
            (_long_run(out, w * h, rounds) for out, (w, h) in zip(outs, GRIDS, strict=True)),
        )


if __name__ == "__main__":
    main()
