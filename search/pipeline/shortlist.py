"""Asks the vector store which products are worth scoring exactly."""

from collections.abc import Mapping

import numpy as np

from search.arrays import Array, unit
from search.fusion import Fusion
from search.pipeline.layout import Layout
from search.stores.base import MAX_NEAREST, VectorStore

VIEWS, MEANS = "views", "means"


def shortlist(
    stores: Mapping[str, VectorStore],
    layout: Layout,
    photos: Array,
    fusion: Fusion,
    allowed: Array,
    size: int,
) -> Array:
    """The slots of the `size` nearest allowed products, for each vector that is searched.

    Fusions that take a product's nearest view search all views with each photo. The others search
    the products' mean vectors with the photos' mean.
    """
    if fusion.uses_nearest_view:
        store, queries, ids, slots = stores[VIEWS], photos, layout.views, layout.slot_of_view
    else:
        store, queries = stores[MEANS], unit(photos.mean(axis=0, keepdims=True))
        ids, slots = layout.products, layout.slots()

    # The store also holds removed and filtered rows, and one product may fill a whole answer.
    limit = size * len(ids) // len(allowed)
    while limit <= MAX_NEAREST:
        answers = store.nearest(queries, limit)
        found = [np.intersect1d(slots[np.isin(ids, answer)], allowed) for answer in answers]
        if min(map(len, found)) >= size:
            return np.unique(np.concatenate(found))
        if min(map(len, answers)) < limit:
            break
        limit *= 4
    return allowed
