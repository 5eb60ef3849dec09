"""Running an image in simavr, mspdebug or unicorn, one job at a time."""

import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mdrgen.check.verify.compilers import BuildError, host_compiler, run_tool
from mdrgen.check.verify.image import Image
from mdrgen.check.verify.runner import StoppedError
from mdrgen.check.verify.targets import TARGETS, needs_packages
from mdrgen.common.arrays import Ints
from mdrgen.common.errors import InputError
from mdrgen.common.files import scratch_folder, shipped
from mdrgen.common.threads import usable_cores

PAINT = 0xC5
"""Free RAM starts as this, so what the stack has touched shows afterwards."""

MOST_TICKS = 5_000_000
"""A job that takes longer has hung. A walk of a thousand sensors takes a tenth of this."""

MSPDEBUG_JOBS = 200
"""Jobs in one run of mspdebug. Fewer notice a hang sooner, and start more processes."""

STOPPED = "crashes or does not return"


@dataclass(frozen=True, eq=False)
class Run:
    outputs: Ints
    """(jobs, bytes) `mdr_out` after each job."""

    ticks: Ints
    """Each job's cycles or instructions, if it was timed."""

    stack_bytes: int


def run_jobs(image: Image, jobs: Ints, timed: bool = False) -> Run:
    """Put each row of bytes in `mdr_in` and run `mdr_job`. One that fails is a `StoppedError`."""
    if not len(jobs):
        return _run(image, b"", [], b"")
    padded = np.zeros((len(jobs), len(image.symbols["mdr_in"])), np.uint8)
    padded[:, : jobs.shape[1]] = jobs
    inputs = [row.tobytes() for row in padded]
    if image.target.simulator == "unicorn":
        return _unicorn(image, inputs, timed)
    return (_simavr if image.target.simulator == "simavr" else _mspdebug)(image, inputs)


def _run(image: Image, outputs: bytes, ticks: Sequence[int], free_ram: bytes) -> Run:
    rows = np.frombuffer(outputs, np.uint8).reshape(-1, len(image.symbols["mdr_out"]))
    return Run(rows, np.array(ticks, np.int64), len(free_ram.lstrip(bytes([PAINT]))))


@cache
def _simavr_driver() -> TemporaryDirectory[str]:
    """Build host/mdr_simavr.c, in a folder that lasts as long as the process."""
    folder = TemporaryDirectory(prefix="mdrgen-")
    source, program = shipped("host") / "mdr_simavr.c", Path(folder.name) / "simavr"
    try:
        run_tool([*host_compiler(), source, "-lsimavr", "-o", program])
    except BuildError as error:
        folder.cleanup()
        needs = needs_packages(TARGETS["avr"], "simavr's library and headers")
        raise InputError(f"{needs}\n{error.message}") from None
    return folder


def _simavr(image: Image, inputs: Sequence[bytes]) -> Run:
    flash = bytearray(max(address + len(data) for address, data in image.segments))
    for address, data in image.segments:
        flash[address : address + len(data)] = data
    out = image.symbols["mdr_out"]
    spans = [n for span in (image.symbols["mdr_in"], out, image.free) for n in (span[0], len(span))]
    numbers = [len(flash), image.symbols["mdr_rest"].start, *spans, PAINT, MOST_TICKS]
    done = subprocess.run(
        [Path(_simavr_driver().name) / "simavr", image.target.chip.lower(), *map(str, numbers)],
        input=b"".join([flash, *inputs]),
        capture_output=True,
        check=False,
    )
    record = np.dtype([("out", np.uint8, len(out)), ("cycles", np.uint32)])
    if done.returncode:
        raise StoppedError(min(len(done.stdout) // record.itemsize, len(inputs) - 1), STOPPED)
    records = np.frombuffer(done.stdout, record, len(inputs))
    free_ram = done.stdout[records.nbytes :]
    return _run(image, records["out"].tobytes(), records["cycles"].tolist(), free_ram)


def _mspdebug(image: Image, inputs: Sequence[bytes]) -> Run:
    """It has no limit on cycles, so jobs go in short runs, each with a limit on processor time."""
    starts = range(0, len(inputs), MSPDEBUG_JOBS)
    with ThreadPoolExecutor(usable_cores()) as pool:
        runs = list(pool.map(lambda first: _mspdebug_run(image, inputs, first), starts))
    return Run(
        np.concatenate([run.outputs for run in runs]),
        np.concatenate([run.ticks for run in runs]),
        max(run.stack_bytes for run in runs),
    )


def _mspdebug_run(image: Image, inputs: Sequence[bytes], first: int) -> Run:
    inputs = inputs[first : first + MSPDEBUG_JOBS]
    symbols, ram = image.symbols, image.target.ram
    into, out = symbols["mdr_in"].start, symbols["mdr_out"]
    script = [
        "simio add tracer clock",
        f"fill {ram.start} {len(ram)} 0",
        f"fill {image.free.start} {len(image.free)} {PAINT:#x}",
        *(f"load_raw segment{i} {address}" for i, (address, _) in enumerate(image.segments)),
        f"set 0 {symbols['main'].start}",
        f"set 1 {ram.stop}",
        f"setbreak {symbols['mdr_rest'].start}",
        "run",
        "simio info clock",
    ]
    for job in inputs:
        script += [f"mw {into + at} {job[at : at + 32].hex(' ')}" for at in range(0, len(job), 32)]
        script += ["run", f"md {out.start} {len(out)}", "simio info clock"]
    script.append(f"save_raw {image.free.start} {len(image.free)} free")
    with scratch_folder() as work:
        for index, (_, data) in enumerate(image.segments):
            (work / f"segment{index}").write_bytes(data)
        (work / "script").write_text("\n".join(script) + "\n")
        seconds = 3 + len(out) // 20  # Some twenty times what a run takes.
        limited = f"ulimit -t {seconds}; exec mspdebug -n -q sim 'read script'"
        printed = subprocess.run(
            ["sh", "-c", limited],
            cwd=work,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        ).stdout
        clock = [int(count) for count in re.findall(r"^MCLK:\s+(\d+)", printed, re.MULTILINE)]
        if not (work / "free").exists():
            raise StoppedError(first + min(max(len(clock), 1), len(inputs)) - 1, STOPPED)
        dumps = re.findall(r"^ +[0-9a-f]{4,5}:((?: [0-9a-f]{2})+) +\|", printed, re.MULTILINE)
        outputs = bytes.fromhex("".join(dumps))
        return _run(image, outputs, np.diff(clock).tolist(), (work / "free").read_bytes())


def _unicorn(image: Image, inputs: Sequence[bytes], timed: bool) -> Run:
    unicorn, arm, riscv = map(
        import_module, ["unicorn", "unicorn.arm_const", "unicorn.riscv_const"]
    )
    target, symbols = image.target, image.symbols
    if target.name == "cortex-m0":
        mode = unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
        machine = unicorn.Uc(unicorn.UC_ARCH_ARM, mode)
        machine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        counter, stack, link = arm.UC_ARM_REG_PC, arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR
    else:
        machine = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
        counter, stack, link = riscv.UC_RISCV_REG_PC, riscv.UC_RISCV_REG_SP, riscv.UC_RISCV_REG_RA
    read_only = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
    machine.mem_map(target.flash.start, len(target.flash), read_only)
    machine.mem_map(target.ram.start, len(target.ram), unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
    for address, data in (*image.segments, (image.free.start, bytes([PAINT]) * len(image.free))):
        machine.mem_write(address, data)

    ticks = [0] * len(inputs)
    row = 0

    def count(*_: object) -> None:
        ticks[row] += 1

    if timed:
        machine.hook_add(unicorn.UC_HOOK_CODE, count)
    rest = symbols["mdr_rest"].start
    stop = rest & ~1  # The lowest bit of a function's address marks Thumb code.
    outputs = bytearray()
    machine.reg_write(stack, target.ram.stop)
    for row, job in enumerate(inputs):
        machine.mem_write(symbols["mdr_in"].start, job)
        machine.reg_write(link, rest)
        try:
            machine.emu_start(symbols["mdr_job"].start, stop, count=MOST_TICKS)
        except unicorn.UcError as error:
            raise StoppedError(row, f"crashes: {error}") from None
        if machine.reg_read(counter) != stop:
            raise StoppedError(row, "does not return")
        outputs += machine.mem_read(symbols["mdr_out"].start, len(symbols["mdr_out"]))
    free_ram = bytes(machine.mem_read(image.free.start, len(image.free)))
    return _run(image, bytes(outputs), ticks, free_ram)
