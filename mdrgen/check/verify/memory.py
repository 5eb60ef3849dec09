"""Turns a program's memory into the bytes of `NAME_memory`, and back."""

from zlib import crc32

import numpy as np

from mdrgen.backend.codegen.step.memory import Memory as Layout
from mdrgen.common.arrays import Ints
from mdrgen.program.interpreter import Memory
from mdrgen.program.signals import NOT_BEGUN

_WORD_SHIFTS = np.array([32, 16, 0])
"""Where each of the three 16-bit words of an `mdr_average` stands in its value."""


def packed(layout: Layout, memory: Memory) -> Ints:
    """Return (rows, bytes) with the right check. An average that has not begun is all zeros."""
    data = np.zeros((len(memory.states), layout.size), np.uint8)
    words = ((memory.averages - NOT_BEGUN)[:, :, None] >> _WORD_SHIFTS).astype("<u2", order="C")
    data[:, : layout.state_at] = words.view(np.uint8).reshape(len(data), layout.state_at)
    _put(data, layout.state_at, layout.state_bytes, memory.states)
    _put(data, layout.check_at, layout.check_bytes, _checks(layout, data))
    return data


def recalled(layout: Layout, data: Ints) -> Memory:
    """Return what a step makes of (rows, bytes): whatever fails its check is a fresh start."""
    data = data.copy()
    if layout.check_bytes:
        damaged = _get(data, layout.check_at, layout.check_bytes) != _checks(layout, data)
        damaged |= stored_states(layout, data) >= max(layout.states, 1)
        data[damaged, 0 if layout.has_crc else layout.state_at :] = 0
    words = data[:, : layout.state_at].copy().view("<u2").astype(np.int64)
    averages = (words.reshape(len(data), layout.averages, 3) << _WORD_SHIFTS).sum(axis=2)
    return Memory(stored_states(layout, data), averages + NOT_BEGUN)


def stored_states(layout: Layout, data: Ints) -> Ints:
    return _get(data, layout.state_at, layout.state_bytes)


def _checks(layout: Layout, data: Ints) -> Ints:
    if not layout.has_crc:
        return stored_states(layout, data) ^ layout.key
    return np.array([crc32(row[: layout.check_at].tobytes(), layout.key) for row in data])


def _get(data: Ints, at: int, size: int) -> Ints:
    """Return the little-endian number of `size` bytes in each row."""
    return (data[:, at : at + size].astype(np.int64) << 8 * np.arange(size)).sum(axis=1)


def _put(data: Ints, at: int, size: int, numbers: Ints) -> None:
    data[:, at : at + size] = numbers.astype(np.int64)[:, None] >> 8 * np.arange(size) & 255
