"""The real C, in every layout and width, against following the diagram in Python."""

import random

import pytest

from mdrgen.backend.table.encode import encodings
from mdrgen.program.diagram import Diagram, DiagramBuilder, Node
from mdrgen.program.settings import Settings
from tests.codegen.builds import best_build, numbered_build, run_main, write_sources
from tests.support import needs
from tests.table.diagrams import (
    OK,
    counting_case,
    every_table,
    follow,
    problem_with,
    random_case,
    random_diagram,
    scored_case,
)

pytestmark = needs("gcc")

SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]

DRIVER = r"""
static int readings[400];

static int read_sensor(unsigned sensor, void *user)
{
    printf("%u ", sensor);
    return ((int *)user)[sensor];
}

#define REPORT(answer, count) \
    printf(": %d", status); \
    for (unsigned i = 0; status == MDR_OK && i <= (count); i++) { \
        printf(" %lu", i < (count) ? (unsigned long)(answer) : result.missing); \
    } \
    puts("");

#define RUN(name, answer, count) \
    for (scan(&rows); rows > 0; rows--) { \
        name##_result result; \
        name##_walk walk; \
        int sensor, status; \
        for (sensor = 0; sensor < (int)name##_SENSORS; sensor++) scan(&readings[sensor]); \
        status = name##_decide(read_sensor, readings, &result); \
        REPORT(answer, count) \
        name##_begin(&walk); \
        while ((sensor = name##_wanted(&walk)) != MDR_DONE) { \
            name##_feed(&walk, read_sensor((unsigned)sensor, readings)); \
        } \
        status = name##_finish(&walk, &result); \
        REPORT(answer, count) \
    }

static void scan(int *number)
{
    if (scanf("%d", number) != 1) *number = 0;
}
"""


def some_readings(rng, problem, count=40):
    def reading(states, odd):
        unusual = [-1, -1, -1, -7, -(2**31), states, 256, 2**31 - 1]
        return rng.choice(unusual) if rng.random() < odd else rng.randrange(states)

    odds = [rng.choice([0, 0, 0.05, 0.3]) for _ in range(count)]
    return [[reading(states, odd) for states in problem.arities] for odd in odds]


def assert_agrees(folder, cases, *flags):
    """Run (problem, diagram, table) cases in one program, through both forms of the API."""
    write_sources(numbered_build([(problem, table) for problem, _, table in cases]), folder)
    rng, given, expected, runs = random.Random(0), [], [], []
    for index, (problem, diagram, table) in enumerate(cases):
        bound = problem.settings.kind == "bound"
        answer = f"result.p[i], {len(problem.outputs)}" if bound else "result.decision, 1"
        runs.append(f"RUN(a{index}, {answer})")
        rows = some_readings(rng, problem)
        given += [len(rows), *(reading for row in rows for reading in row)]
        for row in rows:
            status, codes, missing, read = follow(diagram, row)
            words = [*read, ":", status, *((*codes, int(missing)) if status == OK else ())]
            expected += [(" ".join(map(str, words)), table.layout)] * 2
    main = "".join(
        f"static void run{i}(void) {{ int rows; {run} }}\n" for i, run in enumerate(runs)
    )
    main += "int main(void) {" + "".join(f"run{i}();" for i in range(len(runs))) + "return 0; }"
    lines = run_main(folder, DRIVER + main, *flags, given=" ".join(map(str, given))).splitlines()
    for line, (wanted, layout) in zip(lines, expected, strict=True):
        assert line == wanted, layout
    return {int(line.split(":")[1].split()[0]) for line in lines}


def random_tables(seeds, each):
    for seed in seeds:
        problem, diagram = random_case(seed)
        tables = list(every_table(diagram, problem, random.Random(seed)))
        for table in random.Random(seed).sample(tables, min(each, len(tables))):
            yield problem, diagram, table


@pytest.mark.slow
def test_random_diagrams_in_every_layout(tmp_path):
    cases = list(random_tables(range(48), 3))
    assert len({(table.layout.summed, table.layout.shift) for *_, table in cases}) >= 3
    assert len({table.layout.edge_bits for *_, table in cases}) >= 18
    assert assert_agrees(tmp_path, cases) == {0, 1, 2, 3}


def test_scored_tables(tmp_path):
    assert assert_agrees(tmp_path, list(map(scored_case, range(12))), *SANITIZED) == {0, 1, 2}


@pytest.mark.slow
def test_no_load_leaves_the_table(tmp_path):
    assert_agrees(tmp_path, list(random_tables(range(48, 72), 1)), *SANITIZED)


@pytest.mark.slow
def test_the_forms_for_small_processors(tmp_path):
    flags = ["-Os", "-fshort-enums", "-DMDR_PLAIN_ARITHMETIC=1", "-DMDR_DIRECTORY_IN_CODE=1"]
    assert_agrees(tmp_path, list(random_tables(range(72, 96), 1)), *flags)


def fan(states, answers):
    """One sensor of many states, and a different answer for as many of them as there are."""
    problem, builder = problem_with([states], Settings(bits=16)), DiagramBuilder()
    branches = [builder.answer((65535 - 7 * (state % answers) % 65536,)) for state in range(states)]
    return problem, builder.finish(builder.node(Node(0, tuple(branches))))


def test_no_index_wraps(tmp_path):
    many_sensors = problem_with([2] * 300)
    cases = [fan(states, states) for states in (254, 255, 256, 257, 300)]
    cases += [(many_sensors, random_diagram(random.Random(0), many_sensors, 1)), counting_case(300)]
    tables = [(p, d, table) for p, d in cases for table in encodings(d, p)]
    assert_agrees(tmp_path, tables, *SANITIZED)


def wide(cells):
    """255 nodes of 255 states, and one more that brings a table to this many cells."""
    last_states = cells - 255 * 255
    problem = problem_with([255, 255, last_states])
    rng, builder = random.Random(cells), DiagramBuilder()
    first, *leaves = [builder.answer((code,)) for code in range(256)]

    def node(sensor, states):  # No node ends as another begins, so none overlap.
        return builder.node(Node(sensor, (first, *rng.choices(leaves, k=states - 1))))

    below = [*(node(1, 255) for _ in range(254)), node(2, last_states)]
    return problem, builder.finish(builder.node(Node(0, tuple(below))))


def test_tables_around_65536_cells(tmp_path):
    cases = []
    for cells in (65535, 65536, 65537):
        problem, diagram = wide(cells)
        table = encodings(diagram, problem)[0]
        assert table.layout.cells == cells
        cases.append((problem, diagram, table))
    assert_agrees(tmp_path, cases)


@pytest.mark.parametrize("sensors", [0, 2])
def test_a_table_that_reads_nothing(tmp_path, sensors):
    promises = [(Settings(), (134,)), (Settings(bits=16), (40000,)), (Settings(alarm=0.5), (1,))]
    cases = [(problem_with([2] * sensors, s), Diagram((), (a,), -2)) for s, a in promises]
    assert assert_agrees(tmp_path, [(p, d, encodings(d, p)[0]) for p, d in cases]) == {OK}
    assert "The answer is always the same" in (tmp_path / "a0.h").read_text()


def test_misuse_of_a_walk_gives_a_status_and_never_an_answer(tmp_path):
    diagram = Diagram((Node(0, (-2, -3)),), ((10,), (200,)), 0)
    write_sources(best_build(problem_with([2]), diagram), tmp_path)
    program = r"""
    #define SHOW(call) printf("%d ", (int)(call))
    int main(void)
    {
        mote_walk walk = {0, 0, 0, 0}, copy;
        mote_result result = {{77}, 0};
        SHOW(mote_wanted(&walk)); SHOW(mote_feed(&walk, 0)); SHOW(mote_finish(&walk, &result));
        puts("");
        mote_begin(&walk);
        copy = walk;
        SHOW(mote_finish(&walk, &result)); SHOW(mote_wanted(&walk));
        puts("");
        SHOW(mote_feed(&walk, 2)); SHOW(mote_wanted(&walk)); SHOW(mote_feed(&walk, 0));
        SHOW(mote_finish(&walk, &result)); SHOW(result.p[0]);
        puts("");
        SHOW(mote_feed(&copy, 1)); SHOW(mote_feed(&copy, 0)); SHOW(mote_finish(&copy, &result));
        SHOW(result.p[0]);
        return 0;
    }
    """
    never_begun, too_early, failed, fed_twice = run_main(tmp_path, program).splitlines()
    assert never_begun.split() == ["-1", "2", "1"]
    assert too_early.split() == ["1", "0"]
    assert failed.split() == ["2", "-1", "2", "2", "77"]
    assert fed_twice.split() == ["0", "2", "0", "200"]
