"""Cross-compiling a firmware image, and reading what is in it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mdrgen.check.verify.agents import write_harness
from mdrgen.check.verify.compilers import BuildError, compile_objects, include_options, run_tool
from mdrgen.check.verify.targets import Processor
from mdrgen.common.errors import CheckError
from mdrgen.common.files import scratch_folder, shipped

OPTIONS = ("-std=c99", "-Os", "-ffreestanding", "-ffunction-sections", "-fdata-sections")
KEPT = ("mdr_in", "mdr_out", "mdr_reading")
"""These stay in an image even if unused, so that they cancel out of a difference in size."""

STACK_ROOM = 192
"""An image that leaves fewer bytes of RAM than this for its stack is taken not to fit."""

AVR_RAM = 0x80_0000
"""Where an AVR's ELF file puts its separate data memory."""

OVERFLOW = re.compile("will not fit|overflowed|not within region|out of range|is too large")


class DoesNotFitError(CheckError):
    """An image needs more flash or RAM than the chip has."""


@dataclass(frozen=True, eq=False)
class Image:
    target: Processor
    segments: tuple[tuple[int, bytes], ...]
    """What to load, and where."""

    symbols: Mapping[str, range]
    flash_bytes: int
    ram_bytes: int
    """The size of .data and .bss."""

    free: range
    """The RAM that is left for the stack."""


def build_image(
    target: Processor,
    sources: Sequence[Path],
    includes: Sequence[Path],
    options: Sequence[str] = (),
) -> Image:
    """Compile C that defines `mdr_job`, `mdr_in` and `mdr_out`, and link it to host/mdr_loop.c."""
    host = shipped("host")
    compiler = [*target.compiler, *OPTIONS, *options, *include_options([host, *includes])]
    with scratch_folder() as work:
        try:
            objects = compile_objects(compiler, [*sources, host / "mdr_loop.c"], work)
            image = _read_image(target, _link(target, objects, work))
        except BuildError as error:
            if OVERFLOW.search(error.message):
                raise too_large(target, f"the image overflows; {error.message}") from None
            raise
    if image.flash_bytes > len(target.flash) or len(image.free) < STACK_ROOM:
        needs = f"{image.flash_bytes:,} bytes of flash and {image.ram_bytes:,} of RAM"
        raise too_large(target, f"with its test harness the image needs {needs}")
    return image


def too_large(target: Processor, why: str) -> DoesNotFitError:
    return DoesNotFitError(
        f"too large for the {target.chip}, which has {len(target.flash):,} bytes of flash and "
        f"{len(target.ram):,} of RAM (try --flash N, a wider --bound or a --risk): {why}"
    )


def _link(target: Processor, objects: Sequence[Path], work: Path) -> Path:
    image = work / "image.elf"
    options = ["--gc-sections", *(f"--undefined={name}" for name in KEPT)]
    layout: list[str | Path] = []
    if target.simulator != "simavr":  # An AVR gets avr-libc's start-up code and its own layout.
        memory = {"flash": target.flash, "ram": target.ram}
        layout = ["-nostdlib", "-n", "-T", write_harness(work, "image.ld", **memory)]
    if target.linker:
        run_tool([*target.linker, *layout, *options, *objects, "-o", image])
    else:
        passed = ",".join(["-Wl", *options])
        run_tool([*target.compiler, *layout, passed, *objects, "-lgcc", "-o", image])
    return image


def _read_image(target: Processor, path: Path) -> Image:
    from elftools.elf.constants import SH_FLAGS
    from elftools.elf.elffile import ELFFile

    def span(address: int, size: int) -> range:
        start = address % AVR_RAM if target.simulator == "simavr" else address
        return range(start, start + size)

    with path.open("rb") as file:
        elf = ELFFile(file)
        loaded = [part for part in elf.iter_sections() if part["sh_flags"] & SH_FLAGS.SHF_ALLOC]
        ram = [
            span(part["sh_addr"], part["sh_size"])
            for part in loaded
            if part["sh_flags"] & SH_FLAGS.SHF_WRITE and part["sh_size"]
        ]
        return Image(
            target,
            tuple(
                (segment["p_paddr"], segment.data())
                for segment in elf.iter_segments("PT_LOAD")
                if segment["p_filesz"]
            ),
            {
                symbol.name: span(symbol["st_value"], symbol["st_size"])
                for table in elf.iter_sections("SHT_SYMTAB")
                for symbol in table.iter_symbols()  # type: ignore[attr-defined]
            },
            sum(part["sh_size"] for part in loaded if part["sh_type"] != "SHT_NOBITS"),
            sum(map(len, ram)),
            range(max(part.stop for part in ram), target.ram.stop),
        )
