"""The tally of consecutive rounds, against a plain loop over them."""

from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest

from mdrgen.program.timeline import Timeline, TimelineTally
from mdrgen.project.build import shared_tables
from mdrgen.report.model.example_run import example_run
from tests.verify.deployments import controller


def counted_by_hand(truth, answers, fresh):
    counts, delays = Counter(), defaultdict(list)
    for mote in zip(truth.tolist(), answers.tolist(), fresh.tolist(), strict=True):
        last_truth = last_answer = -1
        for at, (true, answer, afresh) in enumerate(zip(*mote, strict=True)):
            if afresh:
                last_truth = last_answer = -1
            if true != last_truth:
                began = at
                counts["spells", true] += 1
            if answer == true >= 0 and began is not None:
                delays[true].append(at - began)
                began = None
            if answer >= 0 and last_answer not in (-1, answer):
                counts["changes"] += 1
                counts["false alarms", answer] += true not in (-1, answer)
            last_truth, last_answer = true, (answer if answer >= 0 else last_answer)
    return counts, delays


@pytest.mark.parametrize("motes", [1, 4])
def test_a_run_in_pieces_adds_up_as_a_loop_over_its_rounds_does(motes):
    rng = np.random.default_rng(motes)
    truth = rng.integers(-1, 3, (motes, 100)).repeat(9, axis=1)
    answers = rng.integers(-1, 3, (motes, 225)).repeat(4, axis=1)
    awake, fresh = rng.random((2, motes, 900)) < 0.03
    tally = TimelineTally(3)
    for start, stop in pairwise([0, 0, 1, *sorted(rng.integers(1, 900, 80)), 900]):
        tally.add(Timeline(*(each[:, start:stop] for each in (truth, answers, awake, fresh))))
    counts, delays = counted_by_hand(truth, answers, fresh)
    assert (tally.rounds, tally.wakes) == (900 * motes, awake.sum())
    assert tally.changes == counts["changes"]
    for state in range(3):
        spells, due = tally.spells(state), sorted(delays[state])
        assert (spells.count, spells.detected) == (counts["spells", state], len(due))
        assert spells.false_alarms == counts["false alarms", state]
        assert spells.mean_delay == pytest.approx(np.mean(due))
        assert spells.p95_delay == due[-(-95 * len(due) // 100) - 1]


def test_an_example_run_shows_an_event_and_agrees_with_the_certificate():
    (table,) = shared_tables(controller())
    short, read = example_run(table, 200)
    assert short.truth[49:51].tolist() == [0, 1]
    assert not read[~short.awake].any()
    long, read = example_run(table, 50_000)
    certificate = table.solution.certificate
    assert read.mean(axis=0) == pytest.approx(certificate.read_rates, rel=0.15)
    assert np.mean(long.answers == long.truth) == pytest.approx(certificate.accuracy, abs=0.015)
