"""Each fault in a file is refused with its line and its cause."""

import random
import re

import pytest

from mdrgen.common.errors import InputError
from mdrgen.network.model.network import Count
from mdrgen.schemata import parse_schemata
from mdrgen.schemata.write import write_schemata
from tests.schemata.models import ABOVE, PLANT, TANKS, assert_same, model, whole

DECLARED = """\
variable fire(room). variable smoke(room). variable alarm. variable hears(person, room).
variable temp(room): cold, warm, hot.
"""
WORLD = {"room": ["lab", "hall"], "person": ["ann"]}
ADJACENT = {"adjacent": {"lab": ["hall"], "hall": ["lab"]}}
WIDE = [f"w{i}" for i in range(24)]


def declared(names):
    return " ".join(f"variable {name}." for name in names)


# The fault is on the last line, or on the one that ends with %.
AT_READING = [
    ("p(alarm) = 0.1 %\np(fire(R)) = 0.1.", "expected '.' to end the statement"),
    ("p(alarm) = 0.1", "the end of the file"),
    ("p(alarm) = 0,1.", "decimals take a point"),
    ("p(alarm) = nan.", "expected a probability"),
    ("p(alarm = 0.1.", "expected '|' or ')'"),
    ("# note", "a comment starts with %"),
    ("variable 'a.", "not closed"),
    ("varible a.", "did you mean 'variable'?"),
    ("exist X in room: fire(X) -> alarm.", "did you mean 'exists'?"),
    ("exists x in room: fire(x) -> alarm.", "capitalised parameter"),
    ("atleast X in room: fire(X) -> alarm.", "whole number"),
    ("exists X in room: exists Y in person: hears(Y, X) -> alarm.", "takes one literal"),
    ("exists X in room: fire(lab) -> alarm.", "binds X, which fire does not use"),
    ("exists X in r(lab, lab): fire(X) -> alarm.", "a relation of one argument"),
    ("alarm = fire(lab).", "expected ',' or '->'"),
    ("alarm = ~fire(lab).", "a definition reads"),
    ("p(alarm) = 0.1..5.", "expected"),
    (") -> alarm.", "expected a statement"),
    ("(" * 5000, "limit of 100"),
    ("variable fire.", "declared twice, first on line 1"),
    ("variable a: x, y, x.", "the state 'x' twice"),
    ("variable a: x.", "one state"),
    ("variable 'fire(lab)'.", "an instance of fire"),
    ("p(fier(R)) = 0.1.", "'fier' is not declared; did you mean 'fire'?"),
    ("p(fire) = 0.1.", "fire takes 1 argument (room), not 0"),
    ("alarm(R) -> fire(R).", "alarm takes no arguments, not 1"),
    ("fire(R) -> alarm.", "`exists R in SET: ...` or `forall R in SET: ...`"),
    ("exists X in adjacent(R): fire(X) -> alarm.", "the parameter R"),
    ("alarm, alarm -> fire(R).", "the parent alarm twice"),
    ("alarm -> fire(R).\nsmoke(S) -> fire(S).", "in the arrow on line 3"),
    ("p(alarm) = 0.1.\nalarm = exists R in room: fire(R).", "also a head on line 3"),
    ("alarm = exists R in room: fire(R).\np(alarm) = 0.1.", "also a head on line 3"),
    ("temp(R) = exists S in room: fire(S).", "must be false and true"),
    ("p(hears(ann, R)) = 0.1.\np(hears(P, lab)) = 0.2.", "both match hears(ann, lab)"),
    ("p(hears(X, X)) = 0.1.\np(hears(ann, R)) = 0.2.", "neither is more specific"),
    (
        "alarm -> hears(ann, R). alarm -> hears(P, lab).\np(hears(ann, lab) | alarm) = 0.2.",
        "give hears(ann, lab) an arrow of its own",
    ),
    ("p(fire(R)) = 0.1.\np(fire(Lab)) = 0.2.", "write 'Lab' for an individual"),
    ("p(alarm) = 1.5.", "1.5 is not between 0 and 1"),
    ("p(alarm) = [-0.5, 1.5].", "-0.5 is not between 0 and 1"),
    ("p(temp(R)) = [0.3, 0.3, 0.3].", "sums to 0.9"),
    ("p(temp(R)) = [0.5, 0.5].", "3 states, but the row lists 2"),
    ("p(temp(R)) = 0.5.", "a list of 3"),
    ("p(~alarm) = [0.5, 0.5].", "a list is for all states"),
    ("temp(lab) -> alarm.\np(alarm | temp(lab)) = 0.5.", "name a state"),
    ("temp(lab) -> alarm.\np(alarm | temp(lab) = hott) = 0.5.", "did you mean 'hot'?"),
    ("fire(lab) -> alarm.\np(alarm | fire(hall)) = 0.5.", "fire(hall) is not a parent of alarm"),
    ("p(alarm | fire(lab)) = 0.5.", "is not a parent"),
    ("fire(R) -> smoke(R).\np(smoke(R) | fire(R), ~fire(R)) = 0.5.", "two conditions on fire(R)"),
    (
        "temp(R), alarm -> fire(R). %\n"
        "p(fire(R) | alarm) = 1. p(fire(R) | ~alarm, temp(R) != warm) = 1.",
        "the row p(fire(R) | temp(R) = warm, ~alarm) is missing",
    ),
    (
        "fire(R), alarm -> smoke(R).\np(smoke(R) | alarm) = 1.\np(smoke(R) | ~fire(R)) = 1.",
        "on line 4: both give p(smoke(R) | ~fire(R), alarm)",
    ),
    (
        "fire(R) -> smoke(R).\np(smoke(lab) | fire(lab)) = 1.",
        "p(smoke(lab) | ~fire(lab)) is missing",
    ),
    (f"{declared(WIDE)} {', '.join(WIDE)} -> alarm.", "limit of 16,777,216 entries"),
    (
        declared([*WIDE, *"abcde"]) + "".join(f" {', '.join(WIDE[1:])} -> {v}." for v in "abcde"),
        "together are over the limit",
    ),
    (f"variable a: {', '.join(map(str, range(4097)))}.", "limit of 4096"),
    (f"variable a({', '.join('t' * 9)}).", "limit of 8 arguments"),
]

AT_GROUNDING = [
    ("variable a(rooms).", "unknown type 'rooms'; did you mean 'room'?"),
    ("exists X in persons: hears(X, lab) -> alarm.", "did you mean 'person'?"),
    ("exists X in adjacnt(R): fire(X) -> smoke(R).", "did you mean 'adjacent'?"),
    ("exists X in adjacent: fire(X) -> alarm.", "a relation, not a type"),
    ("exists X in room(R): fire(X) -> smoke(R).", "a type, not a relation"),
    ("exists X in adjacent(hal): fire(X) -> alarm.", "did you mean 'hall'?"),
    ("p(fire(labb)) = 0.1.", "no individual 'labb'; did you mean 'lab'?"),
    ("fire(ann) -> alarm.", "'ann' is not of the type room"),
    ("alarm -> alarm.", "cycle: alarm -> alarm"),
    ("fire(R) -> smoke(R). smoke(R) -> fire(R).", "smoke(hall) -> fire(hall)"),
]

WHEN_NEEDED = [
    (
        "exists S in adjacent(R): fire(S) -> fire(R).",
        "fire(lab) -> exists S in adjacent(hall): fire(S) -> fire(hall)",
    ),
    (
        "hears(R, R) -> fire(R).",
        "fire(lab) depends on hears(lab,lab), but 'lab' is not of the type person",
    ),
    ("exists P in person: smoke(P) -> fire(R).", "'ann' is not of the type room"),
    ("alarm -> fire(R). p(alarm) = 0.1.", "fire(lab) has no probabilities"),
]


def assert_refused(text, cause, action):
    lines = (DECLARED + text).splitlines()
    line = next((n for n, words in enumerate(lines, 1) if words.endswith("%")), len(lines))
    with pytest.raises(InputError) as caught:
        action(DECLARED + text)
    assert str(caught.value).startswith(f"m.kb:{line}: ")
    assert cause in str(caught.value)


def short(text):
    return text[:30]


@pytest.mark.parametrize(("text", "cause"), AT_READING, ids=short)
def test_faults_found_on_reading(text, cause):
    assert_refused(text, cause, lambda text: parse_schemata(text, "m.kb"))


@pytest.mark.parametrize(("text", "cause"), AT_GROUNDING, ids=short)
def test_faults_found_with_the_individuals(text, cause):
    assert_refused(text, cause, lambda text: model(text, WORLD, ADJACENT))


@pytest.mark.parametrize(("text", "cause"), WHEN_NEEDED, ids=short)
def test_faults_found_when_a_question_reaches_them(text, cause):
    assert_refused(text, cause, lambda text: model(text, WORLD, ADJACENT).part(["fire(lab)"]))


def test_an_empty_file_is_refused():
    with pytest.raises(InputError, match="declares no variable"):
        parse_schemata("% nothing\n")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("fier(lab)", "did you mean 'fire(lab)'?"),
        ("fire(Lab)", "did you mean 'lab'?"),
        ("hears(ann, lab)", "it is written 'hears(ann,lab)'"),
        ("hears(ann)", "takes 2 arguments (person, room)"),
    ],
)
def test_a_wrong_question_gets_the_near_name(name, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        model(DECLARED, WORLD).part([name])


def mutated(rng, text):
    pieces = re.findall(r"\w+|\s+|.", text)
    words = [piece for piece in pieces if piece.isalnum()]
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(pieces))
        if pieces[at].isalnum() and rng.random() < 0.7:
            pieces[at] = rng.choice(words)
        else:
            extra = rng.choice([*pieces, "''", "1e999", "\0", "∃", "²", "\\", "-", "[", "9" * 5000])
            pieces[at : at + rng.choice([0, 1, 1, 5])] = [extra] * rng.choice([0, 1, 1, 2])
    lines = "".join(pieces).splitlines()
    if rng.random() < 0.3:
        lines[rng.randrange(len(lines))] = rng.choice(["", rng.choice(lines)])
    return "\n".join(lines)


def test_mutated_files_give_a_sound_network_or_an_input_error(count=1500):
    rng, accepted = random.Random(0), 0
    for _ in range(count):
        text = mutated(rng, PLANT)
        try:
            network = whole(text, TANKS, ABOVE)
        except InputError:
            continue
        accepted += 1
        for variable in network:
            sizes = [len(network[name].states) for name in (*variable.parents, variable.name)]
            assert isinstance(variable.table, Count) or list(variable.table.shape) == sizes
        assert_same(whole(write_schemata(parse_schemata(text)), TANKS, ABOVE), network, 1e-4)
    assert count / 50 < accepted < count / 2
