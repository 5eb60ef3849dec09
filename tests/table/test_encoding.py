import pickle
import random
from dataclasses import replace

import pytest

from mdrgen.backend.table.decode import decode
from mdrgen.backend.table.encode import encodings, scored_table
from mdrgen.common.errors import CheckError
from mdrgen.program.diagram import IMPOSSIBLE, Diagram, DiagramBuilder, Node, answer_index
from mdrgen.program.settings import Settings
from tests.table.diagrams import (
    counting_case,
    every_table,
    follow,
    problem_with,
    random_case,
    random_scoring,
    scored_case,
)


def same_paths(one, other):
    refs, builder = [], DiagramBuilder()
    for diagram in (one, other):
        new = {IMPOSSIBLE: IMPOSSIBLE}
        new |= {answer_index(i): builder.answer(a) for i, a in enumerate(diagram.answers)}
        for index, node in enumerate(diagram.nodes):
            branches = tuple(new[ref] for ref in node.branches)
            new[index] = builder.node(Node(node.sensor, branches, new.get(node.silent)))
        refs.append(new[diagram.root])
    return refs[0] == refs[1]


@pytest.mark.parametrize("seed", range(96))
def test_every_layout_decodes_to_the_same_diagram(seed):
    problem, diagram = random_case(seed)
    for table in every_table(diagram, problem, random.Random(seed)):
        assert same_paths(decode(table, problem), diagram), table.layout
        assert table.nodes == len(diagram.nodes)


@pytest.mark.parametrize("seed", range(12))
def test_the_first_table_is_the_least_flash_and_the_last_the_least_data(seed):
    problem, diagram = random_case(seed)
    tables = encodings(diagram, problem)
    others = list(every_table(diagram, problem, random.Random(seed)))
    assert tables[0].flash_bytes <= min(table.flash_bytes for table in others)
    assert len(tables[-1].data) <= min(len(table.data) for table in others)


def test_a_counting_diagram_stores_about_one_pointer_a_node():
    problem, diagram = counting_case(100)
    table = encodings(diagram, problem)[0]
    assert len(diagram.nodes) == 2550
    assert table.layout.cells < 1.1 * 2550
    assert same_paths(decode(table, problem), diagram)


@pytest.mark.parametrize("seed", range(24))
def test_a_scored_table_decodes_to_what_adding_its_weights_gives(seed):
    problem, stages, score, answers = random_scoring(seed)
    diagram, rng = decode(scored_table(stages, score, answers, problem), problem), random.Random(0)
    for _ in range(50):
        readings, total, read = [0] * len(stages), score.start, []
        for stage in stages:
            branch = rng.randrange(len(stage.weights))
            readings[stage.sensor] = branch if branch < problem.arities[stage.sensor] else -1
            read.append(stage.sensor)
            total += stage.weights[branch]
            if not stage.margin <= total >> score.bin_shift < 256 - stage.margin:
                break
        index = min(max((total >> score.bin_shift) - score.first_bin, 0), len(answers) - 1)
        assert follow(diagram, readings) == (0, answers[index], -1 in readings, read)


def test_a_scored_table_that_runs_past_its_end_or_overflows_is_refused():
    problem, _, table = scored_case(1)
    data = bytearray(table.data)
    data[table.layout.first_leaf] = 0  # The last stage's margin.
    with pytest.raises(CheckError, match="past its last stage"):
        decode(replace(table, data=bytes(data)), problem)
    from_nothing = replace(table.layout, score=replace(table.layout.score, start=-128))
    with pytest.raises(CheckError, match="overflows"):
        decode(replace(table, layout=from_nothing), problem)


def test_a_deep_diagram_needs_no_recursion():
    problem, builder = problem_with([2] * 3000), DiagramBuilder()
    ref = builder.answer((9,))
    for sensor in range(3000):
        ref = builder.node(Node(sensor, (builder.answer((200,)), ref)))
    diagram = builder.finish(ref)
    assert same_paths(decode(encodings(diagram, problem)[0], problem), diagram)


@pytest.mark.parametrize("settings", [Settings(), Settings(alarm=0.5)])
def test_a_table_that_reads_nothing_is_one_byte(settings):
    problem, diagram = problem_with([], settings), Diagram((), ((1,),), -2)
    (table,) = encodings(diagram, problem)
    assert len(table.data) == 1
    assert decode(table, problem) == diagram


def test_codes_that_do_not_sum_to_the_scale_are_kept():
    problem = problem_with([2], targets=[(2, None)])
    diagram = Diagram((Node(0, (-2, -3)),), ((127, 127), (0, 255)), 0)
    assert decode(encodings(diagram, problem)[0], problem) == diagram


@pytest.mark.parametrize("seed", range(24))
def test_damaged_bytes_are_refused_or_give_a_diagram_that_ends(seed):
    problem, diagram = random_case(seed)
    rng = random.Random(seed)
    for table in every_table(diagram, problem, rng):
        with pytest.raises(CheckError, match="malformed"):
            decode(replace(table, data=table.data[:-1]), problem)
        data = bytearray(table.data)
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        try:
            damaged = decode(replace(table, data=bytes(data)), problem)
        except CheckError:
            continue
        assert all(ref < i for i, node in enumerate(damaged.nodes) for ref in node.children)
        assert follow(damaged, [0] * len(problem.sensors))[0] in range(4)


def test_a_cycle_is_refused():
    problem = problem_with([2])
    table = encodings(Diagram((Node(0, (-2, -3)),), ((0,), (255,)), 0), problem)[0]
    looped = replace(table, data=table.data[:1] + bytes([table.layout.root]) + table.data[2:])
    with pytest.raises(CheckError, match="cycle"):
        decode(looped, problem)


def test_the_digest_covers_bytes_and_layout():
    problem, diagram = random_case(3)
    table = encodings(diagram, problem)[0]
    moved = replace(table, layout=replace(table.layout, root=table.layout.root + 1))
    longer = replace(table, data=table.data + b"\0")
    assert len({table.digest, moved.digest, longer.digest}) == 3
    assert pickle.loads(pickle.dumps(table)).digest == table.digest
    assert len(table.digest) == 8


def test_a_table_has_the_digest_that_release_0_2_gave_it():
    assert encodings(*reversed(counting_case(12)))[0].digest == "0fbc02d1"
