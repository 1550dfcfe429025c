"""The shape that every search method has."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

import numpy as np

from search.arrays import Array, Arrays
from search.corpus import Corpus, Extractor
from search.errors import InputError
from search.evidence import Evidence
from search.fusion import Fusion
from search.images import Photo
from search.layout import Layout
from search.settings import Settings
from search.stores.base import VectorStore

REFIT_SHARE = 0.2  # Of the views that an index was fitted on, how many may change.

Verdict = Literal["match", "uncertain", "none"]
# Gives one photo's features by another extractor.
LookAgain = Callable[[Extractor], Arrays]
Encoded = TypeVar("Encoded")
Item = TypeVar("Item")
Preset = TypeVar("Preset", bound="Method")


@dataclass(frozen=True)
class Hit:
    product: int
    distance: float
    best_view: int
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    verdict: Verdict | None = None
    confidence: float | None = None
    # How strongly the first product is believed.
    score: float = 0


@dataclass(frozen=True)
class Orders:
    """For each of several queries, every product's slot from best to worst."""

    slots: Array
    # How strongly the first product is believed. Only the order of these means anything.
    scores: Array
    verdicts: Sequence[Verdict] | None = None


class Method(Settings, ABC):
    """A frozen preset. Its index is one fitted part, and segments that each hold some views."""

    # The fields that can change without a new index.
    query_time: ClassVar[frozenset[str]] = frozenset({"fusion"})

    fusion: Fusion | None = None

    @abstractmethod
    def extractor(self) -> Extractor: ...

    def query_extractor(self) -> Extractor:
        return self.extractor()

    def preload(self, corpus: Corpus) -> None:
        """Fill the store's cache with what is slow, apart from the extractor's features."""

    def fit(self, corpus: Corpus) -> Arrays:
        """Learn what later segments reuse, such as a vocabulary."""
        return {}

    @abstractmethod
    def describe(self, fitted: Arrays, corpus: Corpus) -> Arrays:
        """What a segment stores for these views."""

    @abstractmethod
    def open(self, fitted: Arrays, segments: Sequence[Arrays], layout: Layout) -> "Index[Any, Any]":
        """The index over the views that `layout` keeps."""

    def segment(self, fitted: Arrays, corpus: Corpus) -> Arrays:
        return self.describe(fitted, corpus) | {
            "views": np.array([view.id for view in corpus.views], np.int64),
            "products": np.array([view.product for view in corpus.views], np.int64),
        }

    def build(self, corpus: Corpus) -> "Index[Any, Any]":
        if not corpus.views:
            raise InputError("There are no pictures to index")
        fitted = self.fit(corpus)
        segments = [self.segment(fitted, corpus)]
        return self.open(fitted, segments, Layout(segments))

    def index_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(self.query_time))


class Index(ABC, Generic[Preset, Encoded]):
    def __init__(
        self, method: Preset, fitted: Arrays, segments: Sequence[Arrays], layout: Layout
    ) -> None:
        self.method, self.fitted, self.segments, self.layout = method, fitted, segments, layout
        self.stores: Mapping[str, VectorStore] = {}

    @property
    def fusion(self) -> Fusion:
        """The one that is used unless a query names another."""
        return self.method.fusion or Fusion.EF_AVG

    def encode(self, photos: Sequence[Photo]) -> list[Encoded]:
        return self.encode_by(lambda extractor, some: extractor.extract(some), photos)

    def encode_by(
        self,
        extract: Callable[[Extractor, Sequence[Item]], Iterable[Arrays]],
        items: Sequence[Item],
    ) -> list[Encoded]:
        """As `encode`, for a caller who caches features, and knows photos by some `items`."""

        def look_again(item: Item, extractor: Extractor) -> Arrays:
            [features] = extract(extractor, [item])
            return features

        pairs = zip(extract(self.method.query_extractor(), items), items, strict=True)
        return [self.prepare(features, partial(look_again, item)) for features, item in pairs]

    @abstractmethod
    def prepare(self, features: Arrays, look_again: LookAgain) -> Encoded:
        """The step of `encode` that depends on this index."""

    @abstractmethod
    def rank(
        self,
        encoded: Sequence[Encoded],
        fusion: Fusion | None = None,
        k: int = 10,
        among: Array | None = None,
    ) -> Ranking:
        """The best k products for one query's photos, optionally `among` some product ids."""

    @abstractmethod
    def order_all(
        self, queries: Sequence[Sequence[Encoded]], fusions: Sequence[Fusion]
    ) -> list[Orders]:
        """For each fusion, what `rank` gives with no shortlist and no limit."""

    def vector_rows(self, products: Array | None = None) -> dict[str, tuple[Array, Array]]:
        """The ids and unit vectors that each of `stores` must hold for these products."""
        return {}

    def outdated(self, current: Callable[[], Mapping[int, tuple[str, str]]]) -> Array:
        """The views to describe again, given each product's `current` title and category."""
        return np.empty(0, np.int64)

    def needs_refit(self, added: Corpus) -> bool:
        """Whether these few views are too unlike what it was fitted on to be appended."""
        return False

    def with_settings(self, settings: Mapping[str, Any]) -> Self:
        """The same index with other query-time settings."""
        other = copy.copy(self)
        other.method = self.method.changed(settings)
        if other.method.index_settings() != self.method.index_settings():
            keys = ", ".join(sorted(settings.keys() - self.method.query_time))
            raise InputError(f"Changing {keys} needs a new index: run `mvweb index` with --set")
        return other
