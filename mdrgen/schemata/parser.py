"""From .kb text to statements. No word is reserved: a keyword is known by what follows it."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from mdrgen.common import limits
from mdrgen.common.errors import InputError, Place, suggest
from mdrgen.schemata.names import argument, unquote
from mdrgen.schemata.syntax import (
    NAMES,
    Arrow,
    Condition,
    Declare,
    Define,
    Literal,
    Quantified,
    Row,
    Statement,
    Token,
    WrittenAtom,
    tokens,
)

Item = TypeVar("Item")

_QUANTIFIERS = ("exists", "forall", "atleast")


def parse(text: str, file: str) -> list[Statement]:
    parser = _Parser(text, file)
    statements = []
    while parser.peek().kind != "end":
        statements.append(parser.statement())
        parser.expect(".", "'.' to end the statement")
    return statements


class _Parser:
    """A recursive-descent parser, with a method for each rule. The grammar needs no recursion."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.source = tokens(text, file)
        self.ahead: list[Token] = []
        self.last = Token(".", ".", 1)

    def statement(self) -> Statement:
        if self.at_word("variable") and self.peek(1).kind in NAMES:
            return self.declaration()
        if self.at_row():
            return self.row()
        parents: tuple[Condition, ...] = ()
        if self.peek().kind != "->":
            parents = self.listed(self.condition)
            first = parents[0]
            if len(parents) == 1 and isinstance(first, Literal) and self.accept("="):
                return self.definition(first)
        self.expect("->", "',' or '->'")
        return Arrow(self.present(self.call("the variable that the arrow leads to")), parents)

    def declaration(self) -> Declare:
        self.take()
        head = self.present(self.call("a variable"))
        states = self.listed(lambda: self.name("a state")) if self.accept(":") else ()
        return Declare(head, states)

    def definition(self, head: Literal) -> Define:
        combination = self.condition()
        if head.negated or head.state is not None or not isinstance(combination, Quantified):
            raise self.error("a definition reads `NAME = exists X in SET: a(X).`", self.last)
        return Define(self.present(head.call), combination)

    def row(self) -> Row:
        self.take()
        self.take()
        subject = self.literal(self.negation())
        self.present(subject.call)
        conditions = self.listed(self.condition) if self.accept("|") else ()
        self.expect(")", "',' or ')'" if conditions else "'|' or ')'")
        self.expect("=", "'=' and the row's probabilities")
        if self.accept("["):
            numbers = self.listed(self.number)
            self.expect("]", "',' or ']'")
            return Row(subject, conditions, numbers)
        number = self.number()
        if self.peek().kind == ",":
            message = "found ',' after a number; decimals take a point, and a list goes in [ ]"
            raise self.error(message, self.last)
        return Row(subject, conditions, number)

    def condition(self) -> Condition:
        negated, depth = self.negation(), 0
        while self.accept("("):
            negated, depth = negated ^ self.negation(), depth + 1
            if depth > limits.NESTING:
                raise self.error(f"brackets nest past the limit of {limits.NESTING}", self.last)
        condition = self.combination(negated) if self.at_quantifier() else self.literal(negated)
        for _ in range(depth):
            self.expect(")", "')'")
        return condition

    def combination(self, negated: bool) -> Quantified:
        quantifier = self.take().text.lower()
        at_least = None if quantifier in ("forall", "∀") else 1
        if quantifier == "atleast":
            count = self.peek().text
            if not (count.isascii() and count.isdigit() and len(count) < 10):
                raise self.unexpected("a whole number of up to nine digits after 'atleast'")
            at_least = int(self.take().text)
        if not self.peek().text[:1].isupper():
            raise self.unexpected("a capitalised parameter, as in `exists X in SET: a(X)`")
        parameter = self.take().text
        if not (self.at_word("in") or self.peek().kind == "∈"):
            raise self.unexpected("'in'")
        self.take()
        over = self.present(self.call("a type or a relation"))
        self.expect(":", "':' and then one literal")
        inner_negated = self.negation()
        if self.at_quantifier():
            message = "a combination takes one literal; make the inner one a variable of its own"
            raise self.error(message, self.peek())
        return Quantified(at_least, parameter, over, self.literal(inner_negated), negated)

    def literal(self, negated: bool) -> Literal:
        if self.at_word("previous") and self.peek(1).kind == "~":
            raise self.error("the '~' comes first, as in `~previous fire`", self.peek())
        literal = Literal(self.call("a variable"), None, negated)
        if self.accept("!="):
            return replace(literal, state=self.name("a state"), negated=not negated)
        if self.peek().kind == "=" and not self.at_combination(1):
            self.take()
            return replace(literal, state=self.name("a state"))
        return literal

    def call(self, what: str) -> WrittenAtom:
        previous = self.at_word("previous") and self.peek(1).kind in NAMES
        if previous:
            self.take()
        name, line = self.name(what), self.last.line
        if previous and name.lower() == "previous" and self.peek().kind in NAMES:
            advice = "to look further back, carry a variable of its own"
            raise self.error(f"`previous` goes back one round only; {advice}", self.last)
        if not self.accept("("):
            return WrittenAtom(name, (), line, previous)
        arguments = self.listed(lambda: argument(self.spelling("an argument")))
        self.expect(")", "',' or ')'")
        return WrittenAtom(name, arguments, line, previous)

    def present(self, call: WrittenAtom) -> WrittenAtom:
        """Refuse `previous` where only a variable of the present round can stand."""
        if call.previous:
            message = f"`previous {call.name}` can only be a parent; remove `previous` here"
            raise InputError(message, Place(self.file, call.line))
        return call

    def negation(self) -> bool:
        negated = False
        while self.accept("~"):
            negated = not negated
        return negated

    def number(self) -> float:
        return float(self.expect("number", "a probability").text)

    def name(self, what: str) -> str:
        return unquote(self.spelling(what))

    def spelling(self, what: str) -> str:
        if self.peek().kind not in NAMES:
            raise self.unexpected(what)
        return self.take().text

    def listed(self, item: Callable[[], Item]) -> tuple[Item, ...]:
        items = [item()]
        while self.accept(","):
            items.append(item())
            if len(items) > limits.STATES:
                raise self.error(f"a list is over the limit of {limits.STATES} items", self.last)
        return tuple(items)

    def at_word(self, *words: str, offset: int = 0) -> bool:
        return self.peek(offset).text.lower() in words

    def at_quantifier(self, offset: int = 0) -> bool:
        return self.peek(offset).kind in ("∃", "∀") or (
            self.at_word(*_QUANTIFIERS, offset=offset) and self.peek(offset + 1).kind in NAMES
        )

    def at_combination(self, offset: int) -> bool:
        return self.peek(offset).kind in ("~", "(") or self.at_quantifier(offset)

    def at_row(self) -> bool:
        """Tell `p(a) = 0.1` from a statement that starts with a variable called p."""
        if not (self.at_word("p") and self.peek(1).kind == "("):
            return False
        after = self.peek(3).kind
        if after == ")":
            sign = self.peek(4).kind
            return sign not in (",", "->") and not (sign == "=" and self.at_combination(5))
        return after != ","

    def peek(self, offset: int = 0) -> Token:
        while len(self.ahead) <= offset:
            self.ahead.append(next(self.source))
        return self.ahead[offset]

    def take(self) -> Token:
        self.peek()
        self.last = self.ahead.pop(0)
        return self.last

    def accept(self, kind: str) -> Token | None:
        return self.take() if self.peek().kind == kind else None

    def expect(self, kind: str, what: str) -> Token:
        if token := self.accept(kind):
            return token
        raise self.unexpected(what)

    def unexpected(self, what: str) -> InputError:
        token = self.peek()
        found = "the end of the file" if token.kind == "end" else repr(token.text[:40])
        if self.last.kind == ".":
            return self.error(f"expected a statement, but found {found}", token)
        message = f"expected {what}, but found {found} after {self.last.text[:40]!r}"
        if self.last.kind == "word" and token.kind in NAMES and token.line == self.last.line:
            keywords = ("variable", "previous", *_QUANTIFIERS)
            message += "" if self.last.text in keywords else suggest(self.last.text[:40], keywords)
        # What is missing, most often a full stop, belongs on the line of the token before.
        return self.error(message, self.last)

    def error(self, message: str, token: Token) -> InputError:
        return InputError(message, Place(self.file, token.line))
