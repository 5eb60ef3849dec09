"""Smaller samples and trees keep these tests quick. The limits stay exact at any sample size."""

import pytest

from mdrgen.network.analysis import situations
from mdrgen.network.certify import sampled as certifier
from mdrgen.network.search.risk import trees as risk
from mdrgen.network.search.scores import risky as scores


@pytest.fixture(autouse=True)
def less_work(monkeypatch):
    monkeypatch.setattr(situations, "_FAILURES_SEEN", 400)
    monkeypatch.setattr(situations, "_MOST_READINGS", 2e7)
    monkeypatch.setattr(certifier, "_STATISTICS_ROWS", 20_000)
    monkeypatch.setattr(risk, "_MOST_NODES", 3000)
    monkeypatch.setattr(scores, "_MOST_NODES", 4000)


@pytest.fixture
def any_answers(monkeypatch):
    """For tests that certify a diagram whose answers no search has calibrated."""
    monkeypatch.setattr("mdrgen.network.certify.calibration._check", lambda *_: None)
