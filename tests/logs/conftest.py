import pytest

from mdrgen.learn.fit import measure


@pytest.fixture
def no_trials(monkeypatch):
    """Skip the trial fits, which take most of the time, in a test that looks only at the design."""
    monkeypatch.setattr(measure, "holdouts", lambda data: ([], "no rows"))
