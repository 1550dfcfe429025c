"""Runs a query set against one index, under any fusions, encoding each photo once."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evaluation.labels import label_of
from evaluation.queries import Label, Query, Relevance
from evaluation.runs import BASELINES, ONE_PHOTO, SINGLE, Run, Summary
from evaluation.scoring import AnswerKey, Tally
from evaluation.speed.measurement import milliseconds
from search.corpus import Progress
from search.features import MemoryStore, PictureStore, StoreWrapper
from search.fusion import Fusion
from search.images import HeldPhoto, Photo
from search.pipeline.answer import Answer
from search.pipeline.index import Index
from search.pipeline.query import Query as Search

ALL_FUSIONS = (*Fusion, *BASELINES)
TIMED_QUERIES = 3
SHORTLIST_QUERIES = 64
MOST_PHOTOS = 5
TOP = 10


@dataclass
class Experiment:
    queries: Sequence[Query]
    labels: Mapping[int, Label]
    store: PictureStore
    relevance: Relevance = "product"
    seed: int = 0
    progress: Progress = field(default_factory=Progress)

    def run(
        self, name: str, index: Index, fusions: Sequence[str] = ALL_FUSIONS, encoder_name: str = ""
    ) -> list[Run]:
        label = label_of(name, index.method, encoder_name)
        measurement = _Measurement(self, index, fusions)
        self.progress.stage(f"Evaluating {name}", len(self.queries))
        for number, query in enumerate(self.queries):
            measurement.add(number, query)
            self.progress.advance()
        return [measurement.finished(name, label, fusion) for fusion in fusions]


class _AsSearched(StoreWrapper):
    """Its photos are decoded as those of a search are."""

    def photo(self, picture: str) -> Photo:
        return HeldPhoto.of(self.store.photo(picture))


class _Measurement:
    def __init__(self, plan: Experiment, index: Index, fusions: Sequence[str]) -> None:
        self.plan, self.served, self.default = plan, index, index.stages.fusion
        self.exact = index.with_stores(None)
        self.fusions = [Fusion(name) for name in fusions if name not in BASELINES]
        layout = index.layout
        self.baselines = {
            SINGLE: index.with_views(layout.views[layout.bounds[:-1]]),
            ONE_PHOTO: self.exact,
        }
        is_verifying = getattr(index.method, "verify", False)
        self.unverified = self.exact.with_settings({"verify": False}) if is_verifying else None

        key = AnswerKey(layout.products, plan.labels, plan.relevance)
        self.tallies = {name: Tally(key) for name in fusions}
        # The default fusion again, with verification off and with at most 1, 2, ... photos.
        self.unverified_tally = Tally(key)
        most = min(MOST_PHOTOS, max(len(query.pictures) for query in plan.queries))
        self.by_photos = [Tally(key) for _ in range(most if most > 1 else 0)]
        if self.by_photos and self.default in self.tallies:
            # The point for one photo is the baseline of that name, even if it was not asked for.
            self.by_photos[0] = self.tallies.setdefault(ONE_PHOTO, self.by_photos[0])

        self.encode_times: list[float] = []
        self.rank_times: dict[str, list[float]] = defaultdict(list)
        self.shortlist_changes: dict[str, list[bool]] = defaultdict(list)

    def add(self, number: int, query: Query) -> None:
        store = self._timed(query) if number < TIMED_QUERIES else _AsSearched(self.plan.store)
        search = Search(tuple(query.pictures), store)
        answers = {fusion: self.exact.rank(search, fusion, TOP) for fusion in self.fusions}
        for fusion, answer in answers.items():
            self.tallies[fusion].add(query, answer)
            if number % max(1, len(self.plan.queries) // SHORTLIST_QUERIES) == 0:
                self._check_shortlist(search, answer)
        alone = [search.only([photo]) for photo in range(len(search))]
        for name in self.baselines.keys() & self.tallies.keys():
            self.tallies[name].add_by_photo(query, list(map(self.baselines[name].rank, alone)))
        if self.default not in self.tallies:
            return
        if self.unverified:
            self.unverified_tally.add(query, self.unverified.rank(search))
        for count, tally in enumerate(self.by_photos[1:], 2):
            if count < len(search):
                tally.add(query, self.exact.rank(search.only(range(count))))
            else:
                tally.add(query, answers[self.default])

    def finished(self, name: str, label: str, fusion: str) -> Run:
        tally = self.tallies[fusion]
        summary = Summary.of(name, fusion, tally.outcomes, tally.avep, self.plan.seed)
        summary.label = label
        if fusion not in BASELINES:
            summary.encode_ms = statistics.median(self.encode_times)
            summary.rank_ms = statistics.median(self.rank_times[fusion])
            summary.shortlist_changes = statistics.fmean(self.shortlist_changes[fusion])
        if fusion == self.default:
            summary.is_default, summary.top1_unverified = True, self.unverified_tally.top1
            summary.top1_by_photos = [one.top1 for one in self.by_photos if one.top1 is not None]
        return Run(summary=summary, outcomes=tally.outcomes)

    def _timed(self, query: Query) -> PictureStore:
        """Time the query as a search would run it, and give the store that now has its features."""
        store = MemoryStore(map(_AsSearched(self.plan.store).photo, query.pictures))

        def time(fusion: Fusion) -> float:
            search = Search(tuple(query.pictures), store)
            return milliseconds(lambda: self.served.rank(search, fusion, TOP))

        with_encoding = time(self.default)
        self.encode_times.append(max(with_encoding - time(self.default), 0))
        for fusion in self.fusions:
            self.rank_times[fusion].append(time(fusion))
        return store

    def _check_shortlist(self, search: Search, exact: Answer) -> None:
        served = self.served.rank(search, exact.fusion, TOP) if self.served.vector_stores else exact
        self.shortlist_changes[exact.fusion].append({*served.order[:TOP]} != {*exact.order[:TOP]})
