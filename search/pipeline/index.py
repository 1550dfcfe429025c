"""A method's index over a catalogue. Serving, validation and evaluation all ask it in one way."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from search.arrays import Array
from search.errors import InputError
from search.features import PictureStore
from search.fusion import Fusion
from search.identifiers.register import Register
from search.images import Photo
from search.pipeline import answering
from search.pipeline.answer import Answer
from search.pipeline.layout import Layout
from search.pipeline.look import Look
from search.pipeline.method import AnyMethod, Segment, Stages
from search.pipeline.query import Query
from search.pipeline.rivals import Rivals
from search.pipeline.shortlist import MEANS, VIEWS
from search.pipeline.vectors import VectorScorer
from search.records import Record
from search.stores.base import VectorStore
from search.stores.exact import ExactStore
from search.words.meanings import Meanings
from search.words.summaries import Summaries

# A product that a filter hides is reported if it is at least this likely.
GOOD_MATCH = 0.9


@dataclass(eq=False)
class Index:
    method: AnyMethod
    fitted: Record
    segments: Sequence[Segment]
    layout: Layout
    # It has the catalogue's pictures, for the evidence that looks at a rival's.
    store: PictureStore
    # The products' keys, names and codes.
    register: Register = field(default_factory=lambda: Register({}))
    # By kind. A kind that has none is scanned. With None, there is no shortlist at all.
    vector_stores: Mapping[str, VectorStore] | None = None
    # An index that is opened again after a change takes these over.
    summaries: Summaries = field(default_factory=Summaries)

    @cached_property
    def stages(self) -> Stages:
        return self.method.open(self.fitted, self.contents, self.layout)

    @cached_property
    def meanings(self) -> Meanings | None:
        return self.method.meanings(self.contents, self.layout, self.register)

    @property
    def contents(self) -> list[Record]:
        return [segment.content for segment in self.segments]

    def encode(self, photos: Sequence[Photo]) -> Query:
        """The query for these photos of one thing."""
        return Query.of(photos)

    def rank(self, query: Query, fusion: Fusion | None = None, k: int = 10) -> Answer:
        """The best k products, with a verdict if the method gives one."""
        answer = answering.answer(self, query, fusion or self.stages.fusion, k)
        if query.among is None or answer.verdict is None:
            return answer
        # Among a few products, the nearest can look like a match although another one is shown.
        unfiltered = answering.answer(self, replace(query, among=None), answer.fusion, k=1)
        belief = sum(hit.probability or 0 for hit in unfiltered.hits)
        if (
            belief < GOOD_MATCH
            or np.isin([hit.product for hit in unfiltered.hits], query.among).any()
        ):
            return answer
        found = [
            replace(hit, probability=(1 - belief) * (hit.probability or 0)) for hit in answer.hits
        ]
        return replace(
            answer, hits=found, verdict="none", doubt="filter", hidden=unfiltered.hits[0]
        )

    def look(self, query: Query, fusion: Fusion, k: int) -> Look:
        rivals, judge = self.rivals(query, fusion, k), self.stages.judge
        judgement = judge.judge(query, rivals) if judge else None
        return Look(query, self.allowed(query), rivals, judgement)

    def rivals(self, query: Query, fusion: Fusion, k: int) -> Rivals:
        """Score a shortlist for the best k, and weigh the evidence on its best products."""
        scorer, slots = self.stages.scorer, self.shortlist(query, self.allowed(query), fusion, k)
        scores = scorer.score(query, slots, fusion)
        rivals = Rivals.nearest(scorer, fusion, self.store, self.register, scores)
        return rivals.weighed(query, self.stages.evidence)

    def allowed(self, query: Query) -> Array:
        """The slots of the products that may be found."""
        return np.flatnonzero(query.allows(self.layout.products))

    def shortlist(self, query: Query, allowed: Array, fusion: Fusion, k: int) -> Array:
        scorer = self.stages.scorer
        if self.vector_stores is not None and isinstance(scorer, VectorScorer):
            return scorer.shortlist(self.vector_stores, query, allowed, fusion, k)
        return allowed

    def with_settings(self, settings: Mapping[str, Any]) -> Index:
        """The same index with other query-time settings."""
        method = self.method.changed(settings)
        if method.index_settings() != self.method.index_settings():
            keys = ", ".join(sorted(settings.keys() - self.method.query_time))
            raise InputError(f"Changing {keys} needs a new index: run `mvweb index` with --set")
        return self if method == self.method else replace(self, method=method)

    def with_views(self, views: Array) -> Index:
        """The same index with only the views that have these ids, all of which it scores."""
        layout = Layout([segment.members for segment in self.segments], views)
        return replace(self, layout=layout, vector_stores=None)

    def with_stores(self, stores: Mapping[str, VectorStore] | None) -> Index:
        changed = copy.copy(self)  # Unlike `replace`, it keeps the open stages and what they cache.
        changed.vector_stores = stores
        return changed

    def with_exact_stores(self) -> Index:
        """The same index with stores in memory, which answer as Milvus's flat index would."""
        return self.with_stores(
            {kind: ExactStore(*self.store_rows(kind)) for kind in self.store_kinds}
        )

    @property
    def store_kinds(self) -> tuple[str, ...]:
        return (VIEWS, MEANS) if isinstance(self.stages.scorer, VectorScorer) else ()

    def store_rows(self, kind: str, products: Array | None = None) -> tuple[Array, Array]:
        """The ids and vectors that one of its `store_kinds` must hold for these products."""
        scorer = self.stages.scorer
        assert isinstance(scorer, VectorScorer)
        return scorer.store_rows(kind, products)
