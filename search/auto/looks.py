"""Tells a product's repeated takes of one look from its different sides."""

import numpy as np

from search.arrays import Array, bounds_of, unit

OTHERS = 5


def looks_of(vectors: Array, products: Array, is_studio: Array) -> Array:
    """A number for each row, shared by views that show the same look. `products` is sorted.

    Two views of a product are linked if fewer than `OTHERS` other products come between them.
    """
    from scipy.sparse.csgraph import connected_components  # A search does without this import.

    centred, links = unit(vectors - vectors.mean(axis=0)), products[:, None] == products
    cosines, starts = centred @ centred.T, bounds_of(np.bincount(products))[:-1]
    # Any two phone photos have much in common, so each kind of view is ranked among its own.
    for kind in (is_studio, ~is_studio):
        others = np.maximum.reduceat(np.where(kind & ~links, cosines, -1), starts, axis=1)
        bar = np.sort(others)[:, [-min(OTHERS, len(starts))]]
        links &= ~kind | (cosines >= bar)
    return connected_components(links, directed=False)[1]
