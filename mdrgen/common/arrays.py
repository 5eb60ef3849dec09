"""Short names for the array types in signatures, and small operations that many parts need."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def divided(part: ArrayLike, whole: Floats | Ints) -> Floats:
    """Return `part / whole`, but `part` itself where `whole` is 0. So 0 / 0 gives 0."""
    return np.divide(part, np.where(whole > 0, whole, 1))


def distinct_rows(columns: Iterable[Ints], rows: int) -> tuple[Ints, Ints]:
    """Return the index and inverse that `np.unique` gives over rows, but much faster.

    Columns hold states, or -1.
    """
    keys, span = np.zeros(rows, np.int64), 1
    for column in columns:
        size = int(column.max(initial=0)) + 2
        if span * size >= 2**62:
            keys, span = np.unique(keys, return_inverse=True)[1], rows
        keys, span = keys * size + column + 1, span * size
    _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return examples, kinds
