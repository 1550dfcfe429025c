"""Picks the products that are worth scoring exactly, by short forms of their vectors."""

from collections.abc import Mapping, Sequence

import numpy as np

from search.arrays import Array, positions_in, unit
from search.fusion import Fusion
from search.parallel import batched
from search.pipeline.layout import Layout
from search.stores.base import MAX_NEAREST, VectorStore

VIEWS, MEANS = "views", "means"
# If a filter leaves less than this share, the store would mostly return what it has left out.
SMALL_SHARE = 1 / 8
# A scan takes so many products at a time, whose sketches fit in the CPU's cache.
PRODUCTS_PER_BLOCK = 500


def shortlist(
    stores: Mapping[str, VectorStore],
    layout: Layout,
    sketches: Sequence[Array],
    photos: Array,
    fusion: Fusion,
    allowed: Array,
    size: int,
) -> Array:
    """The slots of the `size` nearest allowed products, for each vector that is searched.

    Fusions that take a product's nearest view search all views with each photo. The others search
    the products' mean vectors with the photos' mean. Where no store serves, `sketches` are scanned.
    """
    kind = VIEWS if fusion.uses_nearest_view else MEANS
    queries = photos if kind == VIEWS else unit(photos.mean(axis=0, keepdims=True))
    found = None
    if kind in stores and len(allowed) >= SMALL_SHARE * len(layout):
        found = _from_store(stores[kind], kind, layout, queries, allowed, size)
    return _scanned(sketches, kind, layout, queries, allowed, size) if found is None else found


def searched_rows(
    sketches: Sequence[Array], kind: str, layout: Layout, slots: Array
) -> tuple[Array, Array]:
    """The ids and the vectors of that kind for these products. All vectors are about as long."""
    if kind == MEANS:
        return layout.products[slots], layout.means(sketches, slots)
    entries, _ = layout.select(slots)
    return layout.views[entries], layout.take(sketches, entries).astype(np.float32, copy=False)


def row_count(layout: Layout, kind: str) -> int:
    return len(layout.views if kind == VIEWS else layout.products)


def _from_store(
    store: VectorStore, kind: str, layout: Layout, queries: Array, allowed: Array, size: int
) -> Array | None:
    def allowed_slots(ids: Array) -> Array:
        slots = layout.slot_of_view[layout.entries(ids)] if kind == VIEWS else layout.slots(ids)
        return allowed[positions_in(allowed, slots)]

    # The store also holds removed and filtered rows, and one product may fill a whole answer.
    limit = size * row_count(layout, kind) // len(allowed)
    if len(allowed) < len(layout):
        limit += limit // 4  # Or by chance every other search would have to ask again.
    while limit <= MAX_NEAREST:
        answers = store.nearest(queries, limit)
        found = list(map(allowed_slots, answers))
        if min(map(len, found)) >= size:
            return np.unique(np.concatenate(found))
        if min(map(len, answers)) < limit:
            break
        limit *= 4
    return None


def _scanned(
    sketches: Sequence[Array], kind: str, layout: Layout, queries: Array, allowed: Array, size: int
) -> Array:
    blocks = []
    for slots in batched(allowed, PRODUCTS_PER_BLOCK):
        closeness = queries @ searched_rows(sketches, kind, layout, slots)[1].T
        if kind == VIEWS:
            closeness = np.maximum.reduceat(closeness, layout.select(slots)[1][:-1], axis=1)
        blocks.append(closeness)
    nearest = np.argpartition(-np.hstack(blocks), size, axis=1)[:, :size]
    return allowed[np.unique(nearest)]
