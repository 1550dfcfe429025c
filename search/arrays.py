"""Array types, and helpers for rows that are stored group after group."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def bounds_of(sizes: Sequence[int] | Array) -> Array:
    """Group g of consecutive rows is `bounds[g]:bounds[g + 1]`."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: Array, stops: Array) -> Array:
    """Every `arange(start, stop)`, joined."""
    sizes = stops - starts
    return np.repeat(starts - bounds_of(sizes)[:-1], sizes) + np.arange(sizes.sum())


def take_rows(parts: Sequence[Array], rows: Array) -> Array:
    """`concatenate(parts)[rows]`, reading only those rows of memory-mapped parts."""
    bounds = bounds_of([len(part) for part in parts])
    taken = np.empty((len(rows), *parts[0].shape[1:]), parts[0].dtype)
    for part, start, stop in zip(parts, bounds, bounds[1:], strict=False):
        inside = (rows >= start) & (rows < stop)
        taken[inside] = part[rows[inside] - start]
    return taken
