"""Looking up the names in one statement: its variables, parameters and states."""

from dataclasses import dataclass, replace

import numpy as np

from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.network.model.network import Variable
from mdrgen.schemata.knowledge import (
    MEMBER,
    Atom,
    Combination,
    Declaration,
    Declarations,
    Parent,
    Term,
)
from mdrgen.schemata.names import spell
from mdrgen.schemata.syntax import Condition, Literal, Quantified, WrittenAtom


def wrong_arity(declaration: Declaration, found: int) -> str:
    count, types = len(declaration.types), ", ".join(declaration.types)
    takes = f"{count} argument{'s' * (count > 1)} ({types})" if count else "no arguments"
    return f"{declaration.functor} takes {takes}, not {found}"


@dataclass(frozen=True)
class Scope:
    """The variables and parameters that a statement about `head` can name."""

    file: str
    declarations: Declarations
    head: WrittenAtom
    member: str | None = None
    """The parameter that the enclosing combination binds."""

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.head.arguments)

    def atom(self, call: WrittenAtom) -> Atom:
        declaration = self.declarations.get(call.name)
        if declaration is None:
            advice = suggest(call.name, self.declarations)
            advice = advice or f"; declare it with `variable {spell(call.name)}...`"
            raise self.error(f"the variable {call.name!r} is not declared{advice}", call)
        if len(call.arguments) != len(declaration.types):
            raise self.error(wrong_arity(declaration, len(call.arguments)), call)
        return Atom(call.name, self._terms(call), call.previous)

    def parent(self, condition: Condition) -> Parent:
        if isinstance(condition, Literal):
            return self.atom(condition.call)
        over, call = condition.over, condition.literal.call
        if len(over.arguments) > 1:
            message = f"a set is a type, or a relation of one argument; {over.name} has more"
            raise self.error(message, over)
        atom = replace(self, member=condition.parameter).atom(call)
        if MEMBER not in atom.terms:
            message = f"the combination binds {condition.parameter}, which {call.name} does not use"
            raise self.error(message, call)
        members = Atom(over.name, self._terms(over))
        matching = self.matching(condition.literal)
        return Combination(condition.at_least, members, atom, matching, condition.parameter)

    def matching(self, condition: Condition) -> tuple[int, ...]:
        """Return the states of its variable in which a condition holds."""
        if isinstance(condition, Quantified):
            return (int(not condition.negated),)
        declaration = self.declarations[condition.call.name]
        state = self._state(condition, declaration)
        if condition.negated:
            return tuple(other for other in range(len(declaration.states)) if other != state)
        return (state,)

    def error(self, message: str, call: WrittenAtom) -> InputError:
        return InputError(message, Place(self.file, call.line))

    def _state(self, literal: Literal, declaration: Declaration) -> int:
        name, states = declaration.functor, declaration.states
        if literal.state is None:
            if declaration.true is None:
                advice = f"name a state, as in `... = {spell(states[-1])}`"
                raise self.error(f"{name} is not a false/true variable; {advice}", literal.call)
            return declaration.true
        try:
            return Variable(name, states, (), np.empty(0)).state_index(literal.state)
        except InputError as error:
            raise self.error(error.message, literal.call) from None

    def _terms(self, call: WrittenAtom) -> tuple[Term, ...]:
        terms: list[Term] = []
        for argument in call.arguments:
            name = argument.name
            if not argument.is_parameter:
                terms.append(name)
            elif name == self.member:
                terms.append(MEMBER)
            elif argument in self.head.arguments:
                terms.append(self.head.arguments.index(argument))
            else:
                raise self.error(
                    f"the parameter {name} is in {call.name} but not in the head {self.head.name};"
                    f" combine its individuals with `exists {name} in SET: ...` or"
                    f" `forall {name} in SET: ...`, or write '{name}' for an individual",
                    call,
                )
        return tuple(terms)
