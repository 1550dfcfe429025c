"""Tells a product's repeated takes of one look from its different sides."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from search.arrays import Array, bounds_of, unit

# Two views of a product show one look if fewer than this many other products come between them.
PRODUCTS_BETWEEN = 5


def looks_of(vectors: Array, products: Array, is_studio: Array) -> Array:
    """A number for each row, which the views of one look share. `products` is sorted."""
    centred = unit(vectors - vectors.mean(axis=0))
    cosines, starts = centred @ centred.T, bounds_of(np.bincount(products))[:-1]
    is_linked = products[:, None] == products
    # Any two phone photos have much in common, so each kind of view is ranked among its own kind.
    for is_of_kind in (is_studio, ~is_studio):
        to_strangers = np.where(is_of_kind & ~is_linked, cosines, -1)
        to_other_products = np.maximum.reduceat(to_strangers, starts, axis=1)
        bar = np.sort(to_other_products)[:, [-min(PRODUCTS_BETWEEN, len(starts))]]
        is_linked &= ~is_of_kind | (cosines >= bar)
    return connected_components(is_linked, directed=False)[1]
