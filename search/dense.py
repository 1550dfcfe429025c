"""Search over one unit vector per view: a shortlist from the vector store, rescored exactly."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from search.arrays import Array, Arrays, bounds_of, take_rows, unit
from search.convnet.checkpoint import DEFAULT_CHECKPOINT, find_checkpoint
from search.convnet.encoder import Encoder, encoder_for
from search.corpus import Corpus
from search.fusion import Fusion, euclidean, fuse_early, fuse_late, squared_lengths
from search.index import Hit, Index, Method, Orders, Ranking
from search.layout import Layout
from search.shortlist import MEANS, VIEWS, shortlist


class Embedding(Method):
    query_time: ClassVar[frozenset[str]] = Method.query_time | {"shortlist"}

    fusion: Fusion = Fusion.EF_AVG
    checkpoint: str = DEFAULT_CHECKPOINT
    renormalise: bool = True
    shortlist: int = Field(default=100, ge=1)

    def extractor(self) -> Encoder:
        return encoder_for(find_checkpoint(self.checkpoint))

    def vector(self, fitted: Arrays, features: Arrays) -> Array:
        return features["embedding"]

    def describe(self, fitted: Arrays, corpus: Corpus) -> Arrays:
        features = corpus.features(self.extractor())
        return {"vectors": np.stack([self.vector(fitted, one) for one in features])}

    def open(self, fitted: Arrays, segments: Sequence[Arrays], layout: Layout) -> Index[Any, Any]:
        return DenseIndex(self, fitted, segments, layout)


class ViewVectors:
    """Some products' views, ready to be compared with queries under any fusion."""

    def __init__(self, vectors: Array, bounds: Array, renormalise: bool) -> None:
        self.vectors, self.bounds, self.renormalise = vectors, bounds, renormalise
        self._fused: dict[Fusion, tuple[Array, Array]] = {}

    def distances(self, photos: Array, queries: Array, fusions: Sequence[Fusion]) -> list[Array]:
        """For each fusion, distances of shape (queries, products)."""
        any_late = not all(fusion.is_early for fusion in fusions)
        to_views = euclidean(photos, self.vectors, self._squares) if any_late else np.empty(0)
        return [
            euclidean(self._fuse(photos, queries, fusion), *self._products(fusion))
            if fusion.is_early
            else fuse_late(to_views, queries, self.bounds, fusion)
            for fusion in fusions
        ]

    def nearest_view(self, photos: Array, product: int) -> int:
        """Its position among that product's views."""
        views = self.vectors[self.bounds[product] : self.bounds[product + 1]]
        return int((views @ photos.T).argmax()) // len(photos)

    @cached_property
    def _squares(self) -> Array:
        return squared_lengths(self.vectors)

    def _fuse(self, vectors: Array, bounds: Array, fusion: Fusion) -> Array:
        fused = fuse_early(vectors, bounds, fusion)
        return unit(fused) if self.renormalise else fused

    def _products(self, fusion: Fusion) -> tuple[Array, Array]:
        if fusion not in self._fused:
            fused = self._fuse(self.vectors, self.bounds, fusion)
            self._fused[fusion] = fused, squared_lengths(fused)
        return self._fused[fusion]


class DenseIndex(Index[Embedding, Array]):
    def __init__(
        self, method: Embedding, fitted: Arrays, segments: Sequence[Arrays], layout: Layout
    ) -> None:
        super().__init__(method, fitted, segments, layout)
        self._whole: list[ViewVectors] = []  # Filled on first use; copies of the index share it.

    def prepare(self, features: Arrays) -> Array:
        return self.method.vector(self.fitted, features)

    def rank(
        self,
        encoded: Sequence[Array],
        fusion: Fusion | None = None,
        k: int = 10,
        among: Array | None = None,
    ) -> Ranking:
        fusion, photos = fusion or self.method.fusion, np.stack(encoded)
        slots, size = self.layout.slots(among), max(k, self.method.shortlist)
        if self.stores and len(slots) > size:
            slots = shortlist(self.stores, self.layout, photos, fusion, slots, size)
        if not len(slots):
            return Ranking([])
        views = self.views_of(slots)
        [[distances]] = views.distances(photos, np.array([0, len(photos)]), [fusion])
        hits = []
        for at in np.argsort(distances, kind="stable")[:k]:
            view = self.layout.views[self.layout.bounds[slots[at]] + views.nearest_view(photos, at)]
            hits.append(Hit(int(self.layout.products[slots[at]]), float(distances[at]), int(view)))
        return Ranking(hits)

    def order_all(
        self, queries: Sequence[Sequence[Array]], fusions: Sequence[Fusion]
    ) -> list[Orders]:
        photos, bounds = np.concatenate(queries), bounds_of([len(query) for query in queries])
        return [
            Orders(np.argsort(distances, kind="stable"), -distances.min(axis=1))
            for distances in self.views_of(self.layout.slots()).distances(photos, bounds, fusions)
        ]

    def vector_rows(self, products: Array | None = None) -> dict[str, tuple[Array, Array]]:
        slots = self.layout.slots(products)
        views = self.views_of(slots)
        means = unit(fuse_early(views.vectors, views.bounds, Fusion.EF_AVG))
        return {
            VIEWS: (self.layout.views[self.layout.select(slots)[0]], views.vectors),
            MEANS: (self.layout.products[slots], means),
        }

    def views_of(self, slots: Array) -> ViewVectors:
        if len(slots) < len(self.layout):
            return self._read(slots)
        if not self._whole:
            self._whole.append(self._read(slots))
        return self._whole[0]

    def _read(self, slots: Array) -> ViewVectors:
        entries, bounds = self.layout.select(slots)
        parts = [segment["vectors"] for segment in self.segments]
        vectors = take_rows(parts, self.layout.rows[entries])
        return ViewVectors(vectors, bounds, self.method.renormalise)


SIGLIP2 = Embedding()
