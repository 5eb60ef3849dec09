"""From a .kb file to a knowledge base, with every check that needs no individuals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mode

import numpy as np

from mdrgen.common import limits
from mdrgen.common.arrays import Floats
from mdrgen.common.collector import uncollected
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.common.files import read_text
from mdrgen.schemata.heads import Heads, covers
from mdrgen.schemata.knowledge import (
    BOOLEAN,
    Atom,
    Declaration,
    Declarations,
    Definition,
    KnowledgeBase,
    Parent,
    Schema,
    atom_text,
    parent_text,
    row_text,
    states_of,
)
from mdrgen.schemata.names import parse_atom
from mdrgen.schemata.parser import parse
from mdrgen.schemata.scope import Scope
from mdrgen.schemata.syntax import Arrow, Declare, Define, Row, Statement


@dataclass(frozen=True, slots=True)
class _CheckedRow:
    conditions: Mapping[Parent, tuple[int, ...]]
    """The states of each parent that the row names."""

    probabilities: Sequence[float]
    scope: Scope


@dataclass
class _HeadDraft:
    """What the file has said so far about one head."""

    parameters: tuple[str, ...]
    line: int | None
    arrow: tuple[Parent, ...] | None = None
    definition: Definition | None = None
    rows: list[_CheckedRow] = field(default_factory=list)


def read_schemata(path: Path | str) -> KnowledgeBase:
    return parse_schemata(read_text(Path(path), limits.SOURCE_FILE_BYTES), str(path))


@uncollected()
def parse_schemata(text: str, file: str = "<schemata>") -> KnowledgeBase:
    """Return the knowledge base in `text`. Messages call it `file`."""
    statements = parse(text, file)
    declarations = _declarations([s for s in statements if isinstance(s, Declare)], file)
    drafts = _drafts(statements, declarations, file)
    if not declarations:
        raise InputError("declares no variable; start with `variable NAME.`", Place(file))
    _check_heads(drafts, file)
    arrows = Heads(head for head, draft in drafts.items() if draft.arrow is not None)
    schemata, entries = [], 0
    for head, draft in drafts.items():
        if draft.definition:
            continue
        parents = _parents(head, drafts, arrows, file)
        sizes = [len(states_of(parent, declarations)) for parent in (*parents, head)]
        schema = Schema(head, draft.parameters, parents, draft.line, tuple(sizes), None)
        entries += math.prod(sizes)
        _check_size(schema, entries, file)
        if draft.rows:
            schema = replace(schema, table=_filled_table(schema, draft.rows, declarations, file))
        schemata.append(schema)
    definitions = tuple(draft.definition for draft in drafts.values() if draft.definition)
    return KnowledgeBase(file, declarations, tuple(schemata), definitions)


def _declarations(statements: Iterable[Declare], file: str) -> Declarations:
    declarations: dict[str, Declaration] = {}
    for statement in statements:
        head, states = statement.head, statement.states or BOOLEAN
        place = Place(file, head.line)
        if earlier := declarations.get(head.name):
            raise InputError(f"{head.name} is declared twice, first on line {earlier.line}", place)
        if len(states) < 2:
            raise InputError(f"{head.name} has one state; list two or more, with commas", place)
        if len(set(states)) < len(states):
            raise InputError(f"{head.name} lists the state {mode(states)!r} twice", place)
        if len(head.arguments) > limits.ARGUMENTS:
            message = f"{head.name} is over the limit of {limits.ARGUMENTS} arguments"
            raise InputError(message, place)
        types = tuple(name for name, _ in head.arguments)
        declarations[head.name] = Declaration(head.name, types, states, head.line)
    for name, declaration in declarations.items():
        functor, arguments = parse_atom(name)
        other = declarations.get(functor)
        if arguments and other and len(other.types) == len(arguments):
            message = f"{name!r} is also the name of an instance of {functor}; rename it"
            raise InputError(message, Place(file, declaration.line))
    return declarations


def _drafts(
    statements: Iterable[Statement], declarations: Declarations, file: str
) -> dict[Atom, _HeadDraft]:
    drafts: dict[Atom, _HeadDraft] = {}
    for statement in statements:
        if isinstance(statement, Declare):
            continue
        scope = Scope(file, declarations, statement.head)
        head = scope.atom(statement.head)
        draft = drafts.setdefault(head, _HeadDraft(scope.parameters, statement.head.line))
        if draft.definition or (isinstance(statement, Define) and (draft.rows or draft.arrow)):
            message = f"{atom_text(head, scope.parameters)} is also a head on line {draft.line}"
            advice = "a variable that is defined as a combination takes nothing else"
            raise scope.error(f"{message}; {advice}", statement.head)
        if isinstance(statement, Row):
            draft.rows.append(_checked_row(statement, scope))
        elif isinstance(statement, Define):
            draft.definition = _definition(statement, head, scope)
        else:
            _add_arrow(draft, statement, head, scope)
    # A variable that nothing is said of has no parents, and its numbers are left out.
    for name, declaration in declarations.items():
        positions = range(len(declaration.types))
        parameters = tuple(f"X{position + 1}" for position in positions)
        drafts.setdefault(Atom(name, tuple(positions)), _HeadDraft(parameters, declaration.line))
    return drafts


def _definition(statement: Define, head: Atom, scope: Scope) -> Definition:
    if scope.declarations[head.functor].true is None:
        message = f"{head.functor} is a combination, so its states must be false and true"
        raise scope.error(message, statement.head)
    parents, negated = (scope.parent(statement.combination),), statement.combination.negated
    return Definition(head, scope.parameters, parents, statement.head.line, negated)


def _add_arrow(draft: _HeadDraft, arrow: Arrow, head: Atom, scope: Scope) -> None:
    if draft.arrow is not None:
        raise scope.error(
            f"a second arrow leads to {atom_text(head, scope.parameters)}, and neither head is"
            f" more specific; list all of its parents in the arrow on line {draft.line}",
            arrow.head,
        )
    parents = tuple(map(scope.parent, arrow.parents))
    if len(set(parents)) < len(parents):
        text = parent_text(mode(parents), scope.parameters, scope.declarations)
        raise scope.error(f"the arrow lists the parent {text} twice", arrow.head)
    draft.arrow, draft.parameters, draft.line = parents, scope.parameters, arrow.head.line


def _check_heads(drafts: Mapping[Atom, _HeadDraft], file: str) -> None:
    if found := Heads(drafts).ambiguity():
        one, other, shared = found
        first, second = sorted((one, other), key=lambda head: drafts[head].line or 0)
        text = atom_text(shared, [f"X{position + 1}" for position in range(len(shared.terms))])
        raise InputError(
            f"{_neither(first, second, drafts)}; both match {text}, so give that a head of its own",
            Place(file, drafts[second].line),
        )


def _neither(one: Atom, other: Atom, drafts: Mapping[Atom, _HeadDraft]) -> str:
    texts = (f"{atom_text(h, drafts[h].parameters)} (line {drafts[h].line})" for h in (one, other))
    return f"of the heads {' and '.join(texts)}, neither is more specific"


def _parents(
    head: Atom, drafts: Mapping[Atom, _HeadDraft], arrows: Heads, file: str
) -> tuple[Parent, ...]:
    """Return a head's parents: its own arrow's, or those of the nearest arrow that its rows name.

    So `p(fire(lab)) = 0.05` has no parents, and can be the base of `fire(lab) -> fire(R)`.
    """
    draft = drafts[head]
    if draft.arrow is not None:
        return draft.arrow
    used = {parent for row in draft.rows for parent in row.conditions}
    candidates = list(arrows.covering(head))
    if not (used and candidates):
        return ()
    nearest = candidates[0]
    for other in candidates[1:]:
        if not covers(other, nearest):
            advice = f"give {atom_text(head, draft.parameters)} an arrow of its own"
            message = f"{_neither(nearest, other, drafts)}; {advice}"
            raise InputError(message, Place(file, draft.line))
    inherited = dict.fromkeys(p.instance(head.terms) for p in drafts[nearest].arrow or ())
    # With a condition that is no parent, keep them all: the message then suggests among them.
    return tuple(p for p in inherited if p in used or not used <= inherited.keys())


def _check_size(schema: Schema, entries: int, file: str) -> None:
    place = Place(file, schema.line)
    if math.prod(schema.shape) > limits.TABLE_ENTRIES:
        raise InputError(
            f"the table of {schema} is over the limit of {limits.TABLE_ENTRIES:,} entries;"
            " give it fewer parents, or combine them with `exists`, `forall` or `atleast`",
            place,
        )
    if entries > limits.MODEL_ENTRIES:
        message = f"the tables together are over the limit of {limits.MODEL_ENTRIES:,} entries"
        raise InputError(message, place)


def _checked_row(row: Row, scope: Scope) -> _CheckedRow:
    conditions = {}
    for condition in row.conditions:
        parent = scope.parent(condition)
        if parent in conditions:
            text = parent_text(parent, scope.parameters, scope.declarations)
            raise scope.error(f"the row has two conditions on {text}", row.head)
        conditions[parent] = scope.matching(condition)
    return _CheckedRow(conditions, _probabilities(row, scope), scope)


def _probabilities(row: Row, scope: Scope) -> Sequence[float]:
    declaration = scope.declarations[row.head.name]
    name, count, subject = declaration.functor, len(declaration.states), row.subject
    numbers = row.numbers if isinstance(row.numbers, tuple) else (row.numbers,)
    for number in numbers:
        if not 0 <= number <= 1:
            raise scope.error(f"the probability {number:g} is not between 0 and 1", row.head)
    if not isinstance(row.numbers, tuple):
        if count > 2 or (subject.state is None and declaration.true is None):
            advice = f"give a list of {count} probabilities, one for each of its states"
            raise scope.error(f"{name} is not a false/true variable; {advice}", row.head)
        pair = (1 - row.numbers, row.numbers)
        return pair if scope.matching(subject) == (1,) else pair[::-1]
    if subject.negated or subject.state is not None:
        raise scope.error(f"a list is for all states of {name}; drop the '~' or '='", row.head)
    if len(numbers) != count:
        raise scope.error(f"{name} has {count} states, but the row lists {len(numbers)}", row.head)
    total = math.fsum(numbers)
    if abs(total - 1) > limits.ROW_TOLERANCE + 1e-9:
        raise scope.error(f"this row of {name} sums to {total:g}, not 1", row.head)
    return [number / total for number in numbers]


def _filled_table(
    schema: Schema, rows: Sequence[_CheckedRow], declarations: Declarations, file: str
) -> Floats:
    table = np.empty(schema.shape)
    written_on = np.zeros(schema.shape[:-1], np.int32)  # The line of each combination's row.
    for row in rows:
        _check_conditions(schema, row)
        line = row.scope.head.line
        axes = zip(schema.parents, written_on.shape, strict=True)
        region = np.ix_(*(row.conditions.get(parent) or range(size) for parent, size in axes))
        if written_on[region].any():
            twice = np.zeros_like(written_on)
            twice[region] = written_on[region]
            states = np.unravel_index(twice.argmax(), twice.shape)
            text = row_text(schema, [int(state) for state in states], declarations)
            message = f"this row overlaps the one on line {twice.max()}: both give {text}"
            raise InputError(message + _quoting_advice(schema, row), Place(file, line))
        written_on[region] = line
        table[region] = row.probabilities
    if not written_on.all():
        states = np.unravel_index(written_on.argmin(), written_on.shape)
        text = row_text(schema, [int(state) for state in states], declarations)
        others = written_on.size - np.count_nonzero(written_on) - 1
        message = f"the row {text} is missing" + (f", and {others} more" if others else "")
        raise InputError(message, Place(file, schema.line))
    table.flags.writeable = False
    return table


def _check_conditions(schema: Schema, row: _CheckedRow) -> None:
    scope = row.scope
    for parent in row.conditions:
        if parent not in schema.parents:
            text = parent_text(parent, scope.parameters, scope.declarations)
            message = f"{text} is not a parent of {schema}; add it to the arrow `... -> {schema}.`"
            known = (parent_text(p, scope.parameters, scope.declarations) for p in schema.parents)
            raise scope.error(message + suggest(text, known), scope.head)


def _quoting_advice(schema: Schema, row: _CheckedRow) -> str:
    """`p(fire(Lab))` beside `p(fire(R))` was most likely meant for an individual."""
    for name, usual in zip(row.scope.parameters, schema.parameters, strict=True):
        if name != usual:
            return f"; {name} is a parameter, so write '{name}' for an individual"
    return ""
