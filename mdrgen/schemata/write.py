"""A knowledge base, or a plain network, as .kb text that people can read and edit."""

from collections.abc import Iterator

import numpy as np

from mdrgen.common.arrays import Floats
from mdrgen.network.model.network import Count, Network
from mdrgen.schemata.knowledge import (
    BOOLEAN,
    Atom,
    Declaration,
    Definition,
    HeadRule,
    KnowledgeBase,
    Schema,
    parent_text,
    row_text,
)
from mdrgen.schemata.names import spell


def network_schemata(network: Network) -> KnowledgeBase:
    """Return a network of tables as schemata with no parameters, under the same names."""
    declarations = {v.name: Declaration(v.name, (), v.states) for v in network}
    schemata = []
    for variable in network:
        if isinstance(variable.table, Count):
            raise ValueError(f"{variable.name} is a combination; make the network tabular first")
        head, *parents = (Atom(name, ()) for name in (variable.name, *variable.parents))
        table = variable.table
        schemata.append(Schema(head, (), tuple(parents), None, table.shape, table))
    return KnowledgeBase("<network>", declarations, tuple(schemata))


def write_schemata(kb: KnowledgeBase, comment: str = "") -> str:
    """Return the declarations, then a paragraph per head, with six significant digits."""
    position = {functor: index for index, functor in enumerate(kb.declarations)}
    rules = sorted((*kb.schemata, *kb.definitions), key=lambda rule: position[rule.head.functor])
    paragraphs = [
        [f"% {line}".rstrip() for line in comment.splitlines()],
        [_declaration_line(declaration) for declaration in kb.declarations.values()],
        *(list(_rule_lines(rule, kb)) for rule in rules),
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"


def _declaration_line(declaration: Declaration) -> str:
    types, states = (", ".join(map(spell, x)) for x in (declaration.types, declaration.states))
    text = f"variable {spell(declaration.functor)}" + (f"({types})" if types else "")
    return f"{text}." if declaration.states == BOOLEAN else f"{text}: {states}."


def _rule_lines(rule: HeadRule, kb: KnowledgeBase) -> Iterator[str]:
    parents = ", ".join(parent_text(p, rule.parameters, kb.declarations) for p in rule.parents)
    if isinstance(rule, Definition):
        yield f"{rule} = {'~' * rule.negated}{parents}."
    elif isinstance(rule, Schema):
        if parents or (rule.table is None and not rule.head.is_general):
            yield f"{parents} -> {rule}.".lstrip()
        if rule.table is not None:
            true = kb.declarations[rule.head.functor].true
            for states in np.ndindex(rule.shape[:-1]):
                numbers = _numbers(rule.table[states], true)
                yield f"{row_text(rule, states, kb.declarations)} = {numbers}."


def _numbers(row: Floats, true: int | None) -> str:
    # One number near 1 would lose the digits of its complement, or make that impossible.
    if true is not None and not 0 < row[1 - true] < 0.01:
        return f"{row[true]:.6g}"
    return f"[{', '.join(f'{number:.6g}' for number in row)}]"
