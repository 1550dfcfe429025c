"""Tells a product's repeated takes of one look from its different sides."""

import numpy as np

from search.arrays import Array, bounds_of, unit

OTHERS = 5


def looks_of(vectors: Array, products: Array) -> Array:
    """A number for each row, shared by views that show the same look. `products` is sorted.

    Two views of a product are linked if fewer than `OTHERS` other products come between them.
    """
    from scipy.sparse.csgraph import connected_components  # A search does without this import.

    centred, is_own = unit(vectors - vectors.mean(axis=0)), products[:, None] == products
    cosines, starts = centred @ centred.T, bounds_of(np.bincount(products))[:-1]
    others = np.maximum.reduceat(np.where(is_own, -1, cosines), starts, axis=1)
    bar = np.sort(others)[:, -min(OTHERS, len(starts))]
    return connected_components(is_own & (cosines >= bar[:, None]), directed=False)[1]
