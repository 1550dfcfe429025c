"""Scoring by one unit vector for each view: a shortlist from the vector store, then distances."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from search.arrays import Array, unit
from search.fusion import Fusion, euclidean, fuse_early, fuse_late, squared_lengths
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.scorer import Scorer, Scores
from search.pipeline.shortlist import searched_rows, shortlist
from search.stores.base import VectorStore


class ViewVectors:
    """Some products' views, ready to be compared with a query under any fusion."""

    def __init__(self, vectors: Array, bounds: Array, renormalise: bool) -> None:
        self.vectors, self.bounds, self._renormalise = vectors, bounds, renormalise
        self._fused: dict[Fusion, tuple[Array, Array]] = {}

    def to_views(self, photos: Array) -> Array:
        return euclidean(photos, self.vectors, self._squares)

    def to_products(self, photos: Array, to_views: Array, fusion: Fusion) -> Array:
        one_query = np.array([0, len(photos)])
        if not fusion.is_early:
            return fuse_late(to_views, one_query, self.bounds, fusion)[0]
        if fusion not in self._fused:
            products = self._fuse(self.vectors, self.bounds, fusion)
            self._fused[fusion] = products, squared_lengths(products)
        return euclidean(self._fuse(photos, one_query, fusion), *self._fused[fusion])[0]

    @cached_property
    def _squares(self) -> Array:
        return squared_lengths(self.vectors)

    def _fuse(self, vectors: Array, bounds: Array, fusion: Fusion) -> Array:
        fused = fuse_early(vectors, bounds, fusion)
        return unit(fused) if self._renormalise else fused


class VectorScorer(Scorer):
    def __init__(
        self,
        layout: Layout,
        vectors: Sequence[Array],
        embed: Callable[[Query], Array],
        shortlist_size: int,
        renormalise: bool,
        sketches: Sequence[Array] = (),
    ) -> None:
        """`vectors` has each segment's, and `embed` gives a row for each of a query's photos.

        `sketches` are shorter forms of the vectors, from which the shortlist is drawn.
        """
        super().__init__(layout)
        self._vectors, self._sketches, self.embed = vectors, sketches or vectors, embed
        self.shortlist_size, self._renormalise = shortlist_size, renormalise

    def score(self, query: Query, slots: Array, fusion: Fusion) -> Scores:
        photos, views = self.embed(query), self.views_of(slots)
        if not self._is_everything(slots):
            to_views = views.to_views(photos)
        else:  # An evaluation scores the whole catalogue, again and again with the same photos.
            to_views = np.concatenate(
                [self._to_all(query, photos, row) for row in range(len(query))]
            )
        return Scores(slots, views.to_products(photos, to_views, fusion), to_views, views.bounds)

    def shortlist(
        self, stores: Mapping[str, VectorStore], query: Query, slots: Array, fusion: Fusion, k: int
    ) -> Array:
        """Those of the slots that are worth scoring."""
        return self.shortlist_for(stores, self.embed(query), slots, fusion, k)

    def shortlist_for(
        self,
        stores: Mapping[str, VectorStore],
        vectors: Array,
        slots: Array,
        fusion: Fusion,
        k: int,
    ) -> Array:
        if len(slots) <= (size := max(k, self.shortlist_size)):
            return slots
        photos = self.shortened(vectors)
        return shortlist(stores, self.layout, self._sketches, photos, fusion, slots, size)

    def store_rows(self, kind: str, products: Array | None = None) -> tuple[Array, Array]:
        """The ids and unit vectors that the store of this kind must hold for these products."""
        ids, vectors = searched_rows(self._sketches, kind, self.layout, self.layout.slots(products))
        return ids, unit(vectors)

    def shortened(self, vectors: Array) -> Array:
        """These vectors in the space of the sketches."""
        return vectors

    def views_of(self, slots: Array) -> ViewVectors:
        return self._all_views if self._is_everything(slots) else self._read(slots)

    def _is_everything(self, slots: Array) -> bool:
        return len(slots) == len(self.layout) and bool((np.diff(slots) > 0).all())

    @cached_property
    def _all_views(self) -> ViewVectors:
        return self._read(self.layout.slots())

    def _to_all(self, query: Query, photos: Array, row: int) -> Array:
        return query.once(row, self, lambda: self._all_views.to_views(photos[row : row + 1]))

    def _read(self, slots: Array) -> ViewVectors:
        entries, bounds = self.layout.select(slots)
        vectors = self.layout.take(self._vectors, entries).astype(np.float32, copy=False)
        return ViewVectors(vectors, bounds, self._renormalise)
