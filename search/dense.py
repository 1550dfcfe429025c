"""Search over one unit vector per view: a shortlist from the vector store, rescored exactly."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import Field

from search.arrays import Array, Arrays, bounds_of, take_rows, unit
from search.convnet.checkpoint import DEFAULT_CHECKPOINT, find_checkpoint
from search.convnet.encoder import Encoder, encoder_for
from search.corpus import Corpus
from search.fusion import Fusion, euclidean, fuse_early, fuse_late, squared_lengths
from search.index import Hit, Index, LookAgain, Method, Orders, Ranking, Verdict
from search.layout import Layout
from search.shortlist import MEANS, VIEWS, shortlist


class Embedding(Method):
    query_time: ClassVar[frozenset[str]] = Method.query_time | {"shortlist"}

    fusion: Fusion | None = Fusion.EF_AVG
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


class Vgg(Embedding):
    renormalise: bool = False
    layer: Literal["fc7", "fc6", "both"] = "fc7"

    def vector(self, fitted: Arrays, features: Arrays) -> Array:
        fc6, fc7 = features["fc6"], features["embedding"]
        return {"fc7": fc7, "fc6": fc6, "both": unit(np.concatenate([fc6, fc7]))}[self.layer]


Preset = TypeVar("Preset", bound=Embedding)


class Outcome(NamedTuple):
    distances: Array
    score: float
    verdict: Verdict | None = None
    confidence: float | None = None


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
        return int(self.cosines(photos, product).max(axis=0).argmax())

    def cosines(self, photos: Array, product: int) -> Array:
        return photos @ self.of(product).T

    def of(self, product: int) -> Array:
        return self.vectors[self.bounds[product] : self.bounds[product + 1]]

    def select(self, products: Array) -> "ViewVectors":
        own = [self.of(product) for product in products]
        return ViewVectors(np.concatenate(own), bounds_of(list(map(len, own))), self.renormalise)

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


class DenseIndex(Index[Preset, Any]):
    def __init__(
        self, method: Preset, fitted: Arrays, segments: Sequence[Arrays], layout: Layout
    ) -> None:
        super().__init__(method, fitted, segments, layout)
        self._whole: list[ViewVectors] = []  # Filled on first use; copies of the index share it.

    def prepare(self, features: Arrays, look_again: LookAgain) -> Any:
        return self.method.vector(self.fitted, features)

    def rank(
        self,
        encoded: Sequence[Any],
        fusion: Fusion | None = None,
        k: int = 10,
        among: Array | None = None,
    ) -> Ranking:
        fusion, photos = fusion or self.fusion, self.vectors(encoded)
        slots, size = self.layout.slots(among), max(k, self.method.shortlist)
        if self.stores and len(slots) > size:
            slots = shortlist(self.stores, self.layout, self.for_store(photos), fusion, slots, size)
        if not len(slots):
            return Ranking([])
        views = self.views_of(slots)
        [[distances]] = views.distances(photos, np.array([0, len(photos)]), [fusion])
        outcome = self.decide(encoded, slots, views, distances, fusion)
        hits = []
        for at in np.argsort(outcome.distances, kind="stable")[:k]:
            view = self.layout.views[self.layout.bounds[slots[at]] + views.nearest_view(photos, at)]
            product = self.layout.products[slots[at]]
            hits.append(Hit(int(product), float(outcome.distances[at]), int(view)))
        return Ranking(hits, outcome.verdict, outcome.confidence, outcome.score)

    def order_all(
        self, queries: Sequence[Sequence[Any]], fusions: Sequence[Fusion]
    ) -> list[Orders]:
        photos = np.concatenate([self.vectors(query) for query in queries])
        slots, orders = self.layout.slots(), []
        views = self.views_of(slots)
        tables = views.distances(photos, bounds_of([len(one) for one in queries]), fusions)
        for fusion, table in zip(fusions, tables, strict=True):
            rows = zip(queries, table, strict=True)
            outcomes = [self.decide(query, slots, views, row, fusion) for query, row in rows]
            ranked = np.argsort([one.distances for one in outcomes], kind="stable")
            verdicts = [one.verdict for one in outcomes if one.verdict]
            orders.append(Orders(ranked, np.array([one.score for one in outcomes]), verdicts))
        return orders

    def vectors(self, encoded: Sequence[Any]) -> Array:
        return np.stack(encoded)

    def decide(
        self,
        encoded: Sequence[Any],
        slots: Array,
        views: ViewVectors,
        distances: Array,
        fusion: Fusion,
    ) -> Outcome:
        """The last word on one query, given its distances to these slots."""
        return Outcome(distances, -distances.min())

    def for_store(self, vectors: Array) -> Array:
        return vectors

    def vector_rows(self, products: Array | None = None) -> dict[str, tuple[Array, Array]]:
        slots = self.layout.slots(products)
        views = self._read(slots)
        vectors = self.for_store(views.vectors)
        means = unit(fuse_early(vectors, views.bounds, Fusion.EF_AVG))
        return {
            VIEWS: (self.layout.views[self.layout.select(slots)[0]], vectors),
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
        vectors = self._stored("vectors", entries).astype(np.float32, copy=False)
        return ViewVectors(vectors, bounds, self.method.renormalise)

    def _stored(self, name: str, entries: Array) -> Array:
        return take_rows([segment[name] for segment in self.segments], self.layout.rows[entries])


SIGLIP2 = Embedding()
DINOV2 = Embedding(checkpoint="facebook/dinov2-small")
VGG = Vgg()
