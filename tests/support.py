"""What tests share: the public files, the command, and random models."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mdrgen.network.problem.problem import Peer, Problem, Sensor
from mdrgen.program.settings import Settings, Target
from tests.common.command import forked
from tests.common.networks import random_network

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public files are absent")


def needs(*programs):
    """Skip a test where a program is missing, except under .ci/run, which installs them all."""
    missing = [program for program in programs if not shutil.which(program)]
    mandatory = "MDRGEN_ALL_TOOLS" in os.environ
    return pytest.mark.skipif(bool(missing) and not mandatory, reason=f"needs {missing}")


def run(*arguments, **options):
    """Run `mdrgen` as a user would."""
    words = list(map(str, arguments))
    if options.keys() <= {"cwd"}:
        done = forked(words, **options)
    else:
        command = [sys.executable, "-m", "mdrgen", *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def random_problem(seed, settings=None, sensors=4, zeros=0.2, silence=False, peers=0):
    """Infer one of the two first variables from some of the rest, at unlike costs."""
    rng = np.random.default_rng(seed)
    settings = settings or Settings()
    network = random_network(rng, sensors + 3, zeros=zeros)
    names = [f"v{i}" for i in sorted(rng.choice(range(2, sensors + 3), sensors, replace=False))]
    owners = sorted([*range(peers), *rng.integers(-1, peers, sensors - peers).tolist()])
    whole = settings.most_likely or (settings.alarm is None and rng.random() < 0.5)
    return Problem(
        network,
        {},
        (Target(f"v{rng.integers(2)}", None if whole else 1),),
        tuple(
            Sensor(
                name,
                float(rng.integers(1, 6)),
                0.1 * (silence and rng.random() < 0.4),
                None if owner < 0 else owner,
            )
            for name, owner in zip(names, owners, strict=True)
        ),
        tuple(Peer(f"peer{i}", 10.0, 0.2 * silence) for i in range(peers)),
        settings,
    )
