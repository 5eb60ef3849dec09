"""Writes a network as BIF, in the part of the format that mdrgen, pgmpy and pyAgrum all read.

Those libraries accept few characters in a name, so other names are respelled.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from urllib.parse import quote

import numpy as np

from mdrgen.network.model.combinations import tabular
from mdrgen.network.model.network import Count, Network, Variable

NAME_PROPERTY, STATES_PROPERTY = "mdrgen_name", "mdrgen_states"
"""The properties that keep a respelled name, from which the reader restores it."""

_PLAIN = " ()[]<>+"  # Other signs end a property early in one reader or another.
_KEYWORDS = "default|discrete|network|probability|property|table|type|variable"
# pyAgrum takes digits before a letter, unless they could start a number such as 1e5.
_IDENTIFIER = re.compile(rf"(?!(?:{_KEYWORDS})\Z)(?:[eE]|[0-9]*[A-DF-Za-df-z_])[A-Za-z0-9_.-]*")
_INTEGER = re.compile(r"-?[0-9]+")
# pgmpy finds these keywords inside a variable's name, and reads what follows as probabilities.
_LIST_START = re.compile(r"(table|default)(?=[-.0-9eE])")
_SIGNS = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "+": "plus"}


def write_bif(network: Network) -> str:
    """Return the text of a BIF file. Each combination becomes a chain of small tables."""
    variables = [_two_states_or_more(variable) for variable in tabular(network)]
    written = [variable.name for variable in variables]
    names = dict(zip(written, variable_identifiers(written), strict=True))
    states = {v.name: state_identifiers(v.states) for v in variables}
    lines = ["network mdrgen {", "}"]
    for variable in variables:
        lines += _declaration(variable, names[variable.name], states[variable.name])
    for variable in variables:
        lines += _probability(variable, names, states)
    return "\n".join([*lines, ""])


def _two_states_or_more(variable: Variable) -> Variable:
    """pyAgrum refuses a variable with one state, so such a one gains an impossible second."""
    assert not isinstance(variable.table, Count)
    if 1 not in variable.table.shape:
        return variable
    table, states = variable.table, variable.states
    if len(states) == 1:
        table, states = table * [1, 0], (states[0], f"not_{states[0]}")
    table = np.broadcast_to(table, [max(size, 2) for size in table.shape])
    return Variable(variable.name, states, variable.parents, table)


def _declaration(variable: Variable, name: str, states: list[str]) -> Iterator[str]:
    yield f"variable {name} {{"
    yield f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};"
    if name != variable.name:
        escaped = quote(variable.name, safe=f"{_PLAIN},")
        yield f'  property {NAME_PROPERTY} = "{escaped}";'
    if tuple(states) != variable.states:
        escaped = ",".join(quote(state, safe=_PLAIN) for state in variable.states)
        yield f'  property {STATES_PROPERTY} = "{escaped}";'
    yield "}"


def _probability(
    variable: Variable, names: Mapping[str, str], states: Mapping[str, list[str]]
) -> Iterator[str]:
    assert not isinstance(variable.table, Count)
    parents = ", ".join(names[parent] for parent in variable.parents)
    yield f"probability ( {names[variable.name]}{' | ' if parents else ''}{parents} ) {{"
    keys = product(*(states[parent] for parent in variable.parents))
    for key, row in zip(keys, variable.table.reshape(-1, len(variable.states)), strict=True):
        head = f"({', '.join(key)})" if key else "table"
        # Fourteen digits print 1 - 0.95 as 0.05, and not with its rounding error.
        yield f"  {head} {', '.join(f'{value:.14g}' for value in row.tolist())};"
    yield "}"


def variable_identifiers(names: Sequence[str]) -> list[str]:
    """Spell variables' names. They differ by more than letter case, which pgmpy ignores."""
    return _distinct(names, [_LIST_START.sub(r"\1_", _spelled(name)) for name in names], str.lower)


def state_identifiers(states: Sequence[str]) -> list[str]:
    spelled = [state if _INTEGER.fullmatch(state) else _spelled(state) for state in states]
    return _distinct(states, spelled, str)


def _spelled(name: str) -> str:
    if _IDENTIFIER.fullmatch(name):
        return name
    text = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    for sign, word in _SIGNS.items():
        text = text.replace(sign, f" {word} ")
    text = "_".join(re.findall(r"[A-Za-z0-9_.-]+", text))
    return text if _IDENTIFIER.fullmatch(text) else f"_{text}"


def _distinct(names: Sequence[str], spelled: list[str], key: Callable[[str], str]) -> list[str]:
    """Number the spellings that clash. A name that needed no change keeps its spelling."""
    uses: Counter[str] = Counter()
    clashing = []
    for index in sorted(range(len(names)), key=lambda i: names[i] != spelled[i]):
        if uses[key(spelled[index])]:
            clashing.append(index)
        uses[key(spelled[index])] = 1
    result = list(spelled)
    for index in clashing:
        base = key(spelled[index])
        while key(result[index]) in uses:
            uses[base] += 1
            result[index] = f"{spelled[index]}_{uses[base]}"
        uses[key(result[index])] = 1
    return result
