"""Compiled kernels, in surroundings that numba does not expect."""

import signal

import numba
import numpy as np
import pytest

from mdrgen.common import jit


def spin(rounds):
    state = np.ones(1, np.int64)
    for _ in range(rounds):
        state[0] = state[0] * 48271 % 2147483647
    return state, rounds


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """A kernel whose every place for a cache lies under a file, where not even root can write."""
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    (tmp_path / "loop.py").touch()
    monkeypatch.setattr(spin, "__code__", spin.__code__.replace(co_filename=f"{tmp_path}/loop.py"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    return jit.kernel(spin).sized(np.inf)


def test_a_kernel_runs_where_no_cache_can_be_written(compiled):
    assert compiled(2)[0] == spin(2)[0]


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_an_interrupt_inside_a_kernel_stays_an_interrupt(compiled):
    compiled(1)
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            while True:
                compiled(10**7)
    finally:
        signal.signal(signal.SIGVTALRM, handler)


def test_a_kernel_runs_when_numba_is_switched_off(monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    kernel = jit.kernel(spin)
    kernel.compile_ahead("no_such_module", "")
    assert kernel.sized(np.inf)(2)[0] == 48271**2 % 2147483647


def test_another_process_fills_the_cache(tmp_path, monkeypatch):
    (tmp_path / "ahead.py").write_text(
        "from mdrgen.common.jit import kernel\n"
        "@kernel\n"
        "def double(x): return 2 * x\n"
        "if __name__ == '__main__':\n"
        "    import ahead\n"
        "    ahead.double.sized(1e9)(1)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from ahead import double

    double.compile_ahead("ahead", "")
    assert double.sized(np.inf)(21) == 42
    assert double._compiled.stats.cache_hits and not double._compiled.stats.cache_misses
