"""A packet, its size, and the hash that identifies its link. docs/radio.md has the format."""

import json
import re
import struct
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from hashlib import sha256

from mdrgen.backend.table.compiled import CompiledAgent
from mdrgen.program.sensors import Conversion, SensorSpec

FORMAT = 2
"""The version of the packets' layout, and of the plans that firmware/mdr_plan.h reads."""

PUSH, REQUEST, REPLY = 1, 2, 3

_HEADER = struct.Struct("<BHHII")
HEADER_BYTES = _HEADER.size

_INDIVIDUAL = re.compile(r"\(.*\)$|_[^_]*$|$", re.DOTALL)
"""The end of a sensor's name that may say where it is: `(lab)`, or `_lab`."""


def packet(
    kind: int,
    sender: int,
    to: int,
    number: int,
    link_hash: int,
    fields: Iterable[tuple[int, int]],
    version: int = FORMAT,
) -> bytes:
    """Return a packet of round `number`. A field is a reading, negative for none, and its arity."""
    packed = bits = 0
    for reading, arity in fields:
        packed |= (arity if reading < 0 else reading) << bits
        bits += arity.bit_length()
    header = _HEADER.pack(version << 4 | kind, sender, to, number, link_hash)
    return header + packed.to_bytes((bits + 7) // 8, "little")


def packet_bytes(arities: Iterable[int]) -> int:
    """Return the length of a push or a reply. Each field has one more code, for no reading."""
    return HEADER_BYTES + (sum(arity.bit_length() for arity in arities) + 7) // 8


def link_hash(sensors: Sequence[SensorSpec]) -> int:
    """Return 32 bits that depend on what a link carries, and on nothing else.

    That is each sensor's name, its states, and the physical values that each state stands for.
    The hash is `individuals_hash` XOR a part that is equal for links between like motes, so a
    fleet's image stores four bytes for each mote and not for each link.
    """
    individuals, fields = _individuals([spec.variable for spec in sensors]), []
    for spec in sensors:
        own = _individual(spec.variable)
        place = spec.variable.removesuffix(own), individuals.index(own)
        fields.append((place, spec.states, _ranges(spec.conversion)))
    return _hash(FORMAT, individuals) ^ _hash(FORMAT, tuple(fields))


def individuals_hash(sensors: Sequence[str]) -> int:
    return _hash(FORMAT, _individuals(sensors))


def format1_hash(owner: CompiledAgent, sensors: Sequence[SensorSpec], pushed: bool) -> int:
    """Return a link's hash as mdrgen 0.1 made it, for the C in folders that it wrote."""
    meanings, own = [], owner.agent.sensors
    for spec in (owner.specs[owner.sensors.index(name)] for name in own):
        raw = None
        if found := spec.conversion:
            raw = found.thresholds, found.states, found.scale.as_integer_ratio(), found.valid
        meanings.append((spec.variable, spec.states, raw))
    ports = tuple(own.index(spec.variable) for spec in sensors)
    return _hash(1, tuple(meanings)) ^ _hash(1, (ports, pushed))


def _individual(sensor: str) -> str:
    return next(_INDIVIDUAL.finditer(sensor, max(sensor.find("("), 0)))[0]


def _individuals(sensors: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(_individual, sensors))))


@lru_cache(maxsize=256)
def _ranges(conversion: Conversion | None) -> tuple[object, ...]:
    """Thresholds are in the log's units, so that another scale gives the same."""
    if conversion is None:
        return ()
    values = (str(raw / Fraction(conversion.scale)) for raw in conversion.thresholds)
    return (*values, conversion.states)


@lru_cache(maxsize=256)
def _hash(version: int, value: tuple[object, ...]) -> int:
    return int.from_bytes(sha256(json.dumps([version, value]).encode()).digest()[:4])
