"""Ctrl-C ends a command that is inside compiled code, or is waiting for threads that are."""

import signal
import subprocess
import sys

import pytest

STUCK = """
import hashlib, sys
from mdrgen.project import compiler
from mdrgen.cli.main import main
from mdrgen.common.threads import on_cores

def stuck(*_):
    print("stuck", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # Like a kernel, it heeds no signal.

def in_highs(*_):
    from tests.error_limits.test_solver import market_split, program
    program._MOST_CHECKS, hard = 10**9, market_split()
    print("stuck", flush=True)
    hard.solve()

def in_threads(*_):
    on_cores([stuck, stuck], print)

compiler.solve_posed = globals()[sys.argv[1]]
main(sys.argv[2:])
"""


@pytest.mark.parametrize("place", ["stuck", "in_threads", "in_highs"])
def test_ctrl_c_ends_a_search_that_never_returns(tmp_path, place):
    model = tmp_path / "m.kb"
    model.write_text(
        "variable x. p(x) = 0.3. variable s. x -> s. p(s | x) = 0.9. p(s | ~x) = 0.1.\n"
    )
    arguments = ["compile", model, "--infer", "x", "--sensors", "s", "-o", tmp_path / "out"]
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, place, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell starts its background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline().startswith("stuck")
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert errors.count("mdrgen: error: interrupted\n") == 1 and "Traceback" not in errors
    assert not (tmp_path / "out").exists()
