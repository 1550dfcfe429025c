"""The two early and six late fusions of Baştan and Yılmaz, for many queries and products at once.

A query's photos are consecutive rows, and so are a product's views; `bounds` say where each starts.
"""

from enum import StrEnum

import numpy as np

from search.arrays import Array
from search.errors import InputError


class Fusion(StrEnum):
    EF_MAX = "ef-max"
    EF_AVG = "ef-avg"
    LF_MIN = "lf-min"
    LF_AVG = "lf-avg"
    LF_WAVG = "lf-wavg"
    LF_IWAVG = "lf-iwavg"
    LF_MIN_AVG = "lf-min-avg"
    LF_MIN_WAVG = "lf-min-wavg"

    @classmethod
    def named(cls, name: str) -> Fusion:
        try:
            return cls(name.lower())
        except ValueError:
            raise InputError(f"Unknown fusion {name!r}; choose from {', '.join(cls)}") from None

    @property
    def is_early(self) -> bool:
        return self in {Fusion.EF_MAX, Fusion.EF_AVG}

    @property
    def uses_nearest_view(self) -> bool:
        return self in {Fusion.LF_MIN, Fusion.LF_MIN_AVG, Fusion.LF_MIN_WAVG}


def fuse_early(vectors: Array, bounds: Array, fusion: Fusion) -> Array:
    """One vector for each group of rows."""
    sizes = np.diff(bounds)
    fused = np.empty((len(sizes), vectors.shape[1]), vectors.dtype)
    # Groups of one size reduce as a block, which is many times faster than `reduceat` down rows.
    for size in np.unique(sizes):
        groups = np.flatnonzero(sizes == size)
        block = vectors[bounds[groups, None] + np.arange(size)]
        fused[groups] = block.max(axis=1) if fusion is Fusion.EF_MAX else block.mean(axis=1)
    return fused


def fuse_late(distances: Array, queries: Array, products: Array, fusion: Fusion) -> Array:
    """From distances of shape (photos, views) to distances of shape (queries, products)."""

    def reduce(operation: np.ufunc, values: Array) -> Array:
        return operation.reduceat(operation.reduceat(values, products[:-1], axis=1), queries[:-1])

    if fusion is Fusion.LF_MIN:
        return reduce(np.minimum, distances)
    if fusion.uses_nearest_view:
        distances = np.minimum.reduceat(distances, products[:-1], axis=1)
        products = np.arange(len(products))

    if fusion in {Fusion.LF_WAVG, Fusion.LF_MIN_WAVG}:
        return reduce(np.add, distances**2) / np.maximum(reduce(np.add, distances), 1e-30)
    pairs = np.outer(np.diff(queries), np.diff(products))
    if fusion is Fusion.LF_IWAVG:
        with np.errstate(divide="ignore"):  # A zero distance makes the harmonic mean zero.
            return pairs / reduce(np.add, 1 / distances)
    return reduce(np.add, distances) / pairs


def euclidean(left: Array, right: Array, right_squares: Array | None = None) -> Array:
    """Distances between all rows. Pass the squared lengths of `right` where they are known."""
    if right_squares is None:
        right_squares = squared_lengths(right)
    # A matrix product first copies `right`, which takes longer than a pass for each of a few rows.
    products = (right @ left[:, :, None])[..., 0] if len(left) <= 6 else left @ right.T
    squares = squared_lengths(left)[:, None] + right_squares - 2 * products
    return np.sqrt(np.maximum(squares, 0))


def as_cosines(distances: Array) -> Array:
    """Between unit vectors, distance² = 2 - 2 cosine."""
    return 1 - distances**2 / 2


def squared_lengths(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)
