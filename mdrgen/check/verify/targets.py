"""The processors that the C can be run on, and what each needs installed."""

import shutil
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from mdrgen.common.errors import InputError, suggest

KIB = 1024


@dataclass(frozen=True)
class Processor:
    name: str
    chip: str
    compiler: tuple[str, ...]
    linker: tuple[str, ...]
    """Empty where the compiler links."""

    simulator: Literal["simavr", "mspdebug", "unicorn"]
    flash: range
    ram: range
    packages: str
    """The Debian packages that it needs."""

    @property
    def unit(self) -> str:
        """What its simulator counts."""
        return "instructions" if self.simulator == "unicorn" else "cycles"


def _memory(start: int, kib: int) -> range:
    return range(start, start + kib * KIB)


TARGETS = {
    target.name: target
    for target in (
        Processor(
            "avr",
            "ATmega328P",
            ("avr-gcc", "-mmcu=atmega328p"),
            (),
            "simavr",
            _memory(0, 32),
            _memory(0x100, 2),
            "gcc-avr avr-libc libsimavr-dev",
        ),
        # Cortex-M0 and RV32IMC are cores, not chips, so their memories are as large as any part's.
        Processor(
            "cortex-m0",
            "Cortex-M0",
            ("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb"),
            (),
            "unicorn",
            _memory(0x0800_0000, 2048),
            _memory(0x2000_0000, 256),
            "gcc-arm-none-eabi",
        ),
        Processor(
            "msp430",
            "MSP430F1611",
            ("clang", "--target=msp430"),
            ("ld.lld",),
            "mspdebug",
            range(0x4000, 0xFFE0),
            _memory(0x1100, 10),
            "clang lld mspdebug",
        ),
        Processor(
            "riscv32",
            "RV32IMC",
            # lld before 15 cannot relax.
            ("clang", "--target=riscv32-unknown-elf", "-march=rv32imc", "-mno-relax"),
            ("ld.lld",),
            "unicorn",
            _memory(0x2000_0000, 2048),
            _memory(0x4000_0000, 256),
            "clang lld",
        ),
    )
}


def installed_target(name: str) -> Processor:
    """Return a target, or say what to install for it."""
    if name not in TARGETS:
        known = ", ".join(TARGETS)
        raise InputError(f"there is no target {name!r} (there are {known}){suggest(name, TARGETS)}")
    target = TARGETS[name]
    programs = [target.compiler[0], *target.linker[:1]]
    if target.simulator == "mspdebug":
        programs.append("mspdebug")
    modules = ["elftools", "unicorn"] if target.simulator == "unicorn" else ["elftools"]
    needs = []
    if missing := [program for program in programs if not shutil.which(program)]:
        needs.append(needs_packages(target, " and ".join(missing)))
    if not all(map(find_spec, modules)):
        needs.append("--target needs more Python packages: pip install 'mdrgen[targets]'")
    if needs:
        raise InputError("\n".join(needs))
    return target


def needs_packages(target: Processor, what: str) -> str:
    return (
        f"--target {target.name} needs {what}; on Debian or Ubuntu: "
        f"apt-get install {target.packages}"
    )
