"""A bad file is refused with its line and the cause, and no file raises anything else."""

import random
import re

import numpy as np
import pytest

from mdrgen.common import limits
from mdrgen.common.errors import InputError
from tests.formats.samples import BIF, SAMPLES, edited, load, refusal

BIF_FAULTS = [
    ("0.5, 0.3, 0.2", "0.3, 0.3, 0.3", 16, "the row P(load) sums to 0.9"),
    ("0.8, 0.2", "0.8, 0.3", 23, "the row P(wear | dust=no, load=mid) sums to 1.1"),
    ("0.8, 0.2", "1.2, -0.2", 23, "holds -0.2"),
    ("0.8, 0.2", "1e999, 0", 23, "holds inf"),
    ("0.8, 0.2", "NaN, 0.2", 23, "expected a number, found 'NaN'"),
    ("0.8, 0.2", "0.8, 0_2", 23, "found '0_2'"),
    ("0.8, 0.2", "0,8 0,2", 23, "needs 2 numbers, found 4"),
    ("  (no, mid) 0.8, 0.2;\n", "", 18, "P(wear | dust=no, load=mid) is missing"),
    ("(no, mid) 0.8, 0.2", "property function max", 18, "does not define 'property function max'"),
    ("(no, mid)", "(no, low)", 23, "is on line 21 too"),
    ("(no, mid)", "(no, Mid)", 23, "no state 'Mid'; did you mean 'mid'?"),
    ("(no, mid)", "(no)", 23, "has 2 parents"),
    ("(no, mid)", "table", 23, "both a 'table' and rows"),
    ("| dust,", "| dusty,", 18, "'dusty' is a parent of 'wear' but is not declared; did you mean"),
    ("| dust,", "| load,", 18, "the parent 'load' twice"),
    ("( dust )", "( dust | wear )", 12, "cycle: dust -> wear -> dust"),
    ("( dust )", "( dust | dust )", 12, "cycle: dust -> dust"),
    ("( dust )", "( load )", 15, "'load' has two tables"),
    ("( dust )", "( | dust )", 12, "expected one declared variable"),
    ("table 0.75, 0.25;", "", 12, "'dust' has no probability table"),
    ("table 0.75, 0.25;", "table 1, 0; table 0, 1;", 13, "a second 'table'"),
    ("probability ( dust ) {\n  table 0.75, 0.25;\n}", "", 3, "'dust' has no probability table"),
    ("variable load", "variable dust", 6, "'dust' is declared twice"),
    ("low, mid", "low, low", 6, "the state 'low' twice"),
    ("[ 3 ]", "[ 4 ]", 7, "declares 4 states, lists 3"),
    ("[ 3 ]", "[ 5000 ]", 7, "limit of 4,096"),
    ("discrete [ 3 ]", "continuous", 7, "'load' is a node of the kind 'continuous'"),
    ("variable wear", "/* variable wear", 9, "found '/'"),
    ("0.4;\n}", "0.4;", 24, "found the end of the file"),
    ("worn };", 'worn }; property mdrgen_states = "a";', 9, "one name for each state"),
]
NOISY = '<noisymax id="x"><state id="a"/><state id="b"/><parents>dust</parents>\n{}</noisymax>'
XDSL_FAULTS = [
    ("0.45 0.55", "0.45 0.45", 11, "P(wear | dust=yes, load=mid) sums to 0.9"),
    ("0.45 0.55", "0.45", 10, "needs 12 numbers (6 rows of 2), found 11"),
    ("0.45 0.55", "<b>0.45</b> 0.55", 11, "'<b>' cannot be read inside <probabilities>"),
    ("dust load", "dust lode", 9, "did you mean 'load'?"),
    ("</cpt>\n</nodes>", "</nodes>", 12, "mismatched tag"),
    ("<probabilities>0.75 0.25</probabilities>", "", 4, "'dust' has no probability table"),
    ("GeNIe 4", "aGrUM 3.3.1", 14, "pyAgrum wrote this file"),
    ("ISO-8859-1", "klingon", 1, "encoding"),
    *(
        ("</nodes>", f'<{kind} id="x"/></nodes>', 13, "'x' is a node of the kind")
        for kind in ("decision", "utility", "mau", "equation", "noisyadder", "demorgan")
    ),
    *(
        ("</nodes>", NOISY.format(body) + "</nodes>", 14, message)
        for body, message in [
            ("<strengths>1 1</strengths><parameters/>", "each state of 'dust' once"),
            ("<parameters>1 0 0 1</parameters>", "needs 6 numbers"),
            ("<parameters>1 0 0 1 1 1</parameters>", "P(x | the leak) sums to 2"),
        ]
    ),
]
NET_FAULTS = [
    ("0.45 0.55", "0.45 0.45", 10, "P(wear | dust=yes, load=mid)"),
    ("discrete node", "continuous node", 2, "'dust' is a node of the kind 'continuous'"),
    *(
        ("node load", f"{kind} load", 3, f"'load' is a node of the kind '{kind}'")
        for kind in ("decision", "utility", "function", "instance")
    ),
    ("data = ( 0.75 0.25 );", "", 5, "'dust' has no probability table"),
    ("data = ( 0.75 0.25 );", "model_data = (1);", 5, "expressions and no table"),
    ("( 0.75 0.25 );", "(1 0); data = (0 1);", 5, "a second 'data'"),
    ("( 0.75 0.25 )", "(( 0.75 0.25 )", 5, "never closed"),
    ("( 0.75 0.25 )", "(" * 200 + "1 0" + ")" * 200, 5, "levels of nesting"),
    ('"Dust";', '"Dust"', 2, "expected ';' after the value of 'label'"),
    ("(wear | dust load)", "(wear dust | load)", 7, "expected one variable"),
]
XMLBIF_FAULTS = [
    ("0.45 0.55", "0.45 x", 15, "found 'x'"),
    ('TYPE="nature"', 'TYPE="decision"', 7, "'dust' is a node of the kind 'decision'"),
    ("<TABLE>0.75 0.25</TABLE>", "", 11, "'dust' has no probability table"),
    ("<TABLE>0.75 0.25</TABLE>", "<ENTRY/>", 11, "'<entry>' cannot be read"),
    ("<FOR>dust</FOR>", "", 11, "has no <for>"),
    ("</BIF>", "<NETWORK/></BIF>", 16, "a second <network>"),
    ("]>", '<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>', 5, "the entity 'a' is not expanded"),
    ("pump", "<a>" * 200, 6, "levels of nesting"),
]
DNE_FAULTS = [
    ("0.45, 0.55", "@undef, @undef", 17, "found '@undef'"),
    ("node wear {", "node wear { kind = UTILITY;", 11, "'wear' is a node of the kind 'utility'"),
    ("node wear {", "nod wear {", 11, "'nod wear' holds a table"),
    ("levels = (0, 1, 5, INFINITY);", "", 9, "'load' is a node of the kind 'continuous'"),
    ("0, 1, 5,", "0, 1,", 9, "disagree"),
    ("(dust, load);", "(dust, TITLE1);", 6, "'TITLE1' is a node of the kind 'constant'"),
    ("(dust, load);", "(dust, load); delays = (0, 1);", 13, "time-delay"),
    ("probs = (0.75, 0.25);", "", 8, "'dust' has no probability table"),
    ("probs = (0.75, 0.25);", 'equation = "1";', 8, "Equation to Table"),
    ("probs = (0.75, 0.25);", "functable =\n(yess);", 9, "did you mean 'yes'?"),
    ("probs = (0.75, 0.25);", "functable = (no, yes);", 8, "needs 1 resulting states"),
    ("(root)", "(rot)", 8, "no 'define node'"),
    ("center = (1, 2);", "a {" * 200, 10, "levels of nesting"),
    ("wear);\n};", "wear);\n}; bnet b {};", 21, "one network alone"),
]
UAI_FAULTS = [
    ("BAYES", "MARKOV", 1, "Markov network"),
    ("0.45 0.55", "0.45 0.45", 11, "P(2 | 0=1, 1=1)"),
    ("3 0 1 2", "3 0 7 2", 5, "'7' is a parent of '2' but is not declared"),
    ("3 0 1 2", "3 0 1 2   # wear", 5, "pyAgrum wrote this file"),
    ("1 0\n", "0\n", 6, "no variables"),
    ("2 3 2", "2 3000000000 2", 3, "over the limit"),
    ("0.3 0.2", "0.3", 15, "the file ends"),
    ("0.3 0.2", "0.3 0.2 0.1", 15, "expected the end of the file"),
]
FAULTS = {
    "bnlearn.bif": BIF_FAULTS,
    "genie.xdsl": XDSL_FAULTS,
    "hugin.net": NET_FAULTS,
    "weka.xml": XMLBIF_FAULTS,
    "netica.dne": DNE_FAULTS,
    "merlin.uai": UAI_FAULTS,
}


@pytest.mark.parametrize(
    ("name", "old", "new", "line", "message"),
    [(name, *fault) for name, faults in FAULTS.items() for fault in faults],
    ids=lambda value: str(value)[:24],
)
def test_a_fault_is_named_with_its_line(tmp_path, name, old, new, line, message):
    error = refusal(tmp_path, name, edited(name, old, new))
    assert message in error.message
    assert error.place.line == line


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.parametrize("content", [b"", b"\n\n", b"\xff\xfe\x00\x01", b"<html></html>"])
def test_a_file_that_is_no_network(tmp_path, name, content):
    assert refusal(tmp_path, name, content).exit_status == 2


def default_tables(parents, children, states="a, b"):
    count = states.count(",") + 1
    roots = [f"r{i}" for i in range(parents)]
    families = dict.fromkeys(roots, "")
    families |= {f"c{i}": f"| {', '.join(roots)}" for i in range(children)}
    return "".join(
        f"variable {name} {{ type discrete [{count}] {{ {states} }}; }}\n"
        f"probability ({name} {given}) {{ default 1{' 0' * (count - 1)}; }}\n"
        for name, given in families.items()
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (default_tables(30, 1), "entries in the table of 'c0'"),
        (default_tables(23, 5), "entries in all tables"),
        (default_tables(70, 1, "a"), "parents"),
    ],
    ids=["table", "model", "parents"],
)
def test_limits_hold_before_any_table_is_allocated(tmp_path, monkeypatch, text, message):
    monkeypatch.delattr(np, "empty")
    assert f"{message}, which is over the limit" in refusal(tmp_path, "a.bif", text).message


@pytest.mark.parametrize("name", SAMPLES)
def test_the_limit_on_variables(tmp_path, monkeypatch, name):
    monkeypatch.setattr(limits, "GROUND_VARIABLES", 2)
    assert "variables, which is over the limit" in refusal(tmp_path, name, SAMPLES[name]).message


def test_a_long_cycle_is_shown_in_short(tmp_path):
    text = "".join(
        f"variable v{i} {{ type discrete[1] {{a}}; }} probability (v{i} | v{(i + 1) % 3000}) {{}}"
        for i in range(3000)
    )
    message = refusal(tmp_path, "a.bif", text).message
    assert "cycle: v0 -> v2999" in message and len(message) < 300


def test_a_file_that_is_not_utf8_names_the_line(tmp_path):
    assert refusal(tmp_path, "a.bif", BIF.replace("worn", "usé").encode("latin-1")).place.line == 10


ODD = [*'(){}[]<>|;,="%#&\\\n\0', "", "/*", "//", "-1", "0", "1e999", "nan", "٣", "é", "9" * 5000]


def mutated(text, rng):
    tokens = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens) + 1)
        other = rng.randrange(len(tokens) + 1)
        stretch = tokens[other : other + rng.choice([1, 1, 5, 30])]
        tokens[at : at + rng.choice([0, 1, 1, 1, 8])] = rng.choice([[rng.choice(ODD)], stretch, []])
    return "".join(tokens)


def fuzz(folder, name, seeds):
    outcomes = set()
    for seed in seeds:
        try:
            network = load(folder, name, mutated(SAMPLES[name], random.Random(seed)))
        except InputError as error:
            assert error.place.line or "no variables" in error.message, seed
            outcomes.add("refused")
            continue
        outcomes.add("read")
        for variable in network:
            family = [*variable.parents, variable.name]
            assert variable.table.shape == tuple(len(network[n].states) for n in family), seed
            assert variable.table.min() >= 0 and np.allclose(variable.table.sum(-1), 1), seed
    return outcomes


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_a_mutated_file_gives_a_network_or_an_input_error(tmp_path, name):
    assert fuzz(tmp_path, name, range(300)) == {"read", "refused"}
