"""Parses XML into elements that know their lines, refusing entities and outsize documents."""

import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

from mdrgen.common import limits
from mdrgen.common.errors import InputError, Place
from mdrgen.common.files import read_bytes
from mdrgen.network.formats.scanner import Span, quoted
from mdrgen.network.formats.validator import check_limit

# JavaBayes writes the declaration in capitals, and a pasted file may have blank lines above it.
_DECLARATION = re.compile(rb"\A(?:\xef\xbb\xbf)?(\s*)(<\?xml\s[^>]{0,200}>)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Element:
    """An element. Its tag and its attributes' names are in lower case, as tools differ in that."""

    tag: str
    attributes: dict[str, str]
    place: Place
    children: list["Element"]
    pieces: list[str]

    @property
    def span(self) -> Span:
        """The text of an element that must hold nothing else."""
        self.allow(())
        return Span("".join(self.pieces), self.place)

    @property
    def text(self) -> str:
        return self.span.text.strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def optional(self, tag: str) -> "Element | None":
        found = self.all(tag)
        if len(found) > 1:
            raise InputError(f"<{self.tag}> has a second <{tag}>; keep one", found[1].place)
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        found = self.optional(tag)
        if found is None:
            raise InputError(f"<{self.tag}> has no <{tag}>; add one", self.place)
        return found

    def allow(self, tags: Container[str]) -> None:
        """Refuse any other child, since it may change what the network means."""
        for child in self.children:
            if child.tag not in tags:
                found = quoted(f"<{child.tag}>")
                raise InputError(f"{found} cannot be read inside <{self.tag}>", child.place)


def read_xml(path: Path) -> Element:
    """Return a file's root element."""
    file = str(path)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True  # A default from the DTD would be copied to every element.
    stack = [Element("", {}, Place(file), [], [])]
    count = 0

    def here() -> Place:
        return Place(file, parser.CurrentLineNumber)

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        lowered = {name.lower(): value for name, value in attributes.items()}
        element = Element(tag.lower(), lowered, here(), [], [])
        check_limit(count, limits.XML_ELEMENTS, "elements", element.place)
        check_limit(len(stack), limits.NESTING, "levels of nesting", element.place)
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise InputError(f"the entity {quoted(name)} is not expanded; write its text out", here())

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(text)
    # A comment among numbers leaves its line ends, so that later numbers keep their lines.
    parser.CommentHandler = lambda text: stack[-1].pieces.append("\n" * text.count("\n"))
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(_DECLARATION.sub(lambda m: m[2].lower() + m[1], read_bytes(path), 1), True)
    except expat.ExpatError as error:
        fault = expat.ErrorString(error.code)
        raise InputError(f"is not well-formed XML: {fault}", Place(file, error.lineno)) from None
    except (LookupError, ValueError):
        raise InputError("has an encoding that cannot be read; save it as UTF-8", here()) from None
    return stack[0].children[0]
