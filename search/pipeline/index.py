"""A method's index over a catalogue. Serving, validation and evaluation all ask it in one way."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from search.arrays import Array
from search.corpus import Codes
from search.errors import InputError
from search.features import PictureStore
from search.fusion import Fusion
from search.images import Photo
from search.pipeline import codes, hits
from search.pipeline.answer import Answer, Hit
from search.pipeline.layout import Layout
from search.pipeline.method import AnyMethod, Judgement, Segment, Stages
from search.pipeline.query import Query
from search.pipeline.rivals import Rivals
from search.pipeline.vectors import VectorScorer
from search.records import Record
from search.stores.base import VectorStore


@dataclass(eq=False)
class Index:
    method: AnyMethod
    fitted: Record
    segments: Sequence[Segment]
    layout: Layout
    # It has the catalogue's pictures, for the evidence that looks at a rival's.
    store: PictureStore
    codes: Codes = field(default_factory=dict)
    # Without these, every product is scored.
    vector_stores: Mapping[str, VectorStore] = field(default_factory=dict)

    @cached_property
    def stages(self) -> Stages:
        return self.method.open(self.fitted, self.contents, self.layout)

    @property
    def contents(self) -> list[Record]:
        return [segment.content for segment in self.segments]

    def encode(self, photos: Sequence[Photo]) -> Query:
        """The query for these photos of one thing."""
        return Query.of(photos)

    def rank(self, query: Query, fusion: Fusion | None = None, k: int = 10) -> Answer:
        """The best k products, with a verdict if the method gives one."""
        stages, fusion = self.stages, fusion or self.stages.fusion
        named = codes.named_products(query, self.codes)
        allowed = self.layout.slots(query.among)
        if not len(allowed):
            unindexed = [Hit(product, 0, None, code=code) for product, code in named.items()]
            return Answer(unindexed[:k], np.array(list(named)), fusion)

        slots = self._shortlist(query, allowed, fusion, k)
        if named:
            slots = np.union1d(slots, self.layout.slots(np.array(list(named))))
        scores = stages.scorer.score(query, slots, fusion)
        rivals = Rivals.nearest(stages.scorer, fusion, self.store, scores)
        rivals = rivals.weighed(query, stages.evidence)

        is_contradicted = bool(stages.judge) and codes.is_contradicted(named, scores, self.layout)
        found, order = hits.arranged(rivals, allowed, named, is_contradicted, k)
        if stages.judge is None:
            return Answer(found, order, fusion, score=-found[0].distance)
        judgement = stages.judge.judge(query, rivals)
        return Answer(found, order, fusion, *_amended(judgement, found[0], named))

    def with_settings(self, settings: Mapping[str, Any]) -> "Index":
        """The same index with other query-time settings."""
        method = self.method.changed(settings)
        if method.index_settings() != self.method.index_settings():
            keys = ", ".join(sorted(settings.keys() - self.method.query_time))
            raise InputError(f"Changing {keys} needs a new index: run `mvweb index` with --set")
        return self if method == self.method else replace(self, method=method)

    def with_views(self, views: Array) -> "Index":
        """The same index with only the views that have these ids, all of which it scores."""
        layout = Layout([segment.members for segment in self.segments], views)
        return replace(self, layout=layout, vector_stores={})

    def without_vector_stores(self) -> "Index":
        exact = copy.copy(self)  # Unlike `replace`, it keeps the open stages and what they cache.
        exact.vector_stores = {}
        return exact

    def store_rows(self, products: Array | None = None) -> dict[str, tuple[Array, Array]]:
        """The ids and vectors that each vector store must hold, if the method uses any."""
        scorer = self.stages.scorer
        return scorer.store_rows(products) if isinstance(scorer, VectorScorer) else {}

    def _shortlist(self, query: Query, allowed: Array, fusion: Fusion, k: int) -> Array:
        scorer = self.stages.scorer
        if self.vector_stores and isinstance(scorer, VectorScorer):
            return scorer.shortlist(self.vector_stores, query, allowed, fusion, k)
        return allowed


def _amended(judgement: Judgement, first: Hit, named: dict[int, str]) -> Judgement:
    """The judgement of the pictures, with what codes and twins say."""
    if first.code:
        return Judgement("match" if len(named) == 1 else "uncertain", 1, 1)
    if named or (first.twin_group and judgement.verdict == "match"):
        return judgement._replace(verdict="uncertain")
    return judgement
