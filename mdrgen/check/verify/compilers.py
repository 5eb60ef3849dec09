"""Running C compilers, with failures turned into messages."""

import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mdrgen.common.errors import CheckError, InputError
from mdrgen.common.threads import usable_cores

SANITIZERS = ("-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
CHECKED_LOADS = ("-include", "assert.h", "-DMDR_ASSERT=assert")
"""What lies past a table may give right answers here, and wrong ones on a mote."""

SHOWN_LINES = 20

Command = Sequence[str | Path]


class BuildError(CheckError):
    """A compiler or a linker refused the C."""


def host_compiler() -> list[str]:
    """Return the command in `CC`, or else the machine's usual compiler."""
    if not hasattr(signal, "setitimer"):
        raise InputError(
            "running the generated C needs Linux, macOS or another POSIX system, and this Python "
            "has no interval timer to stop C that hangs. On Windows, run this command in WSL"
        )
    if named := os.environ.get("CC", "").strip():
        try:
            program, *options = shlex.split(named)
        except ValueError as error:
            raise InputError(f"CC is {named!r}, which is not a command: {error}") from None
        if not shutil.which(program):
            raise InputError(f"CC names {program!r}, which was not found; set it to a C compiler")
        return [program, "-O1", *options]  # A level in CC comes later, and so it wins.
    for program in ("cc", "gcc", "clang"):
        if shutil.which(program):
            return [program, "-O1"]
    raise InputError("no C compiler was found; install gcc or clang, or name one in CC")


def run_tool(command: Command) -> str:
    """Run a compiler or a linker, and return what it printed."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},  # callers look for the linker's words in English
        check=False,
    )
    if done.returncode:
        raise BuildError(f"the C does not build with {command[0]}:\n{excerpt(done.stderr)}")
    return done.stdout


def excerpt(output: str) -> str:
    """Return the start of a tool's output, where the cause is."""
    return "\n".join(f"  {line}" for line in output.strip().splitlines()[:SHOWN_LINES])


def compile_objects(compiler: Command, sources: Sequence[Path], work: Path) -> list[Path]:
    """Compile each file on its own, as a firmware build would, on all cores."""
    objects = [work / f"{index}.o" for index in range(len(sources))]
    commands = [
        [*compiler, "-c", source.absolute(), "-o", built]
        for source, built in zip(sources, objects, strict=True)
    ]
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(run_tool, commands))
    return objects


def include_options(folders: Sequence[Path]) -> list[str]:
    """Search folders for quoted includes only, so that no agent's header hides a system one."""
    return [word for folder in folders for word in ("-iquote", str(folder.absolute()))]


def preprocess(source: Path, includes: Sequence[Path], options: Sequence[str] = ()) -> str:
    """Return a file as `build_library`'s compiler sees it, with no comment and no line number."""
    return run_tool(
        [*host_compiler(), *_options(includes), *options, "-E", "-P", source.absolute()]
    )


def _options(includes: Sequence[Path]) -> list[str]:
    return ["-std=c99", "-pipe", *CHECKED_LOADS, *include_options(includes)]


def build_library(
    sources: Sequence[Path],
    includes: Sequence[Path],
    work: Path,
    sanitize: bool = False,
    libraries: Sequence[Path] = (),
    options: Sequence[str] = (),
) -> Path:
    """Compile C files into a shared library in the folder `work`, and return its path."""
    compiler = [*host_compiler(), "-fPIC", *(SANITIZERS if sanitize else ())]
    objects = compile_objects([*compiler, *_options(includes), *options], sources, work)
    library = work / "library.so"
    runtime = ["-shared-libasan"] if sanitize and _is_clang() else []
    run_tool([*compiler, *runtime, "-shared", *objects, *libraries, "-o", library])
    return library


def sanitizer_environment() -> dict[str, str]:
    """Return the variables that let a new Python process load a sanitized library."""
    name = f"libclang_rt.asan-{os.uname().machine}.so" if _is_clang() else "libasan.so"
    runtime = run_tool([*host_compiler(), f"-print-file-name={name}"]).strip()
    if not Path(runtime).is_file():
        raise InputError(
            f"the compiler has no {name}; --sanitize needs Linux, with gcc's libasan or "
            "clang's compiler-rt (Debian: libclang-rt-dev)"
        )
    # Python frees little at exit, and the generated C has no heap to leak.
    return {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}


def _is_clang() -> bool:
    return "clang" in run_tool([*host_compiler(), "--version"])
