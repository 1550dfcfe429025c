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
    starts = bounds_of([len(part) for part in parts])
    part_of_row = np.searchsorted(starts, rows, side="right") - 1
    needed = np.flatnonzero(np.bincount(part_of_row)).tolist()
    if len(needed) == 1:
        return parts[needed[0]].take(rows - starts[needed[0]], axis=0)
    taken = np.empty((len(rows), *parts[0].shape[1:]), parts[0].dtype)
    for number in needed:
        inside = part_of_row == number
        taken[inside] = parts[number].take(rows[inside] - starts[number], axis=0)
    return taken


def is_among(ids: Array, others: Array) -> Array:
    """`isin` for ids. A table of their range takes a tenth of the time that sorting does."""
    return np.isin(np.asarray(ids, np.int64), np.asarray(others, np.int64), kind="table")


def positions_in(ascending: Array, values: Array) -> Array:
    """The positions of those values that it has, in ascending order and each once."""
    positions = np.searchsorted(ascending, values)
    inside = positions < len(ascending)
    return np.unique(positions[inside][ascending[positions[inside]] == values[inside]])
