"""Runs a query set against one index, under any fusions, encoding each photo once."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from evaluation.queries import Label, Query, Relevance
from evaluation.runs import BASELINES, ONE_PHOTO, SINGLE, Run, Summary
from evaluation.scoring import Judge, Tally
from evaluation.speed.measurement import milliseconds
from search.corpus import MemoryStore, PictureStore, Progress
from search.fusion import Fusion
from search.index import Index, Orders
from search.layout import Layout
from search.parallel import batched

ALL_FUSIONS = (*Fusion, *BASELINES)
MAX_CHUNK, CHUNK_DISTANCES = 32, 4_000_000
TIMED_QUERIES, SHORTLIST_QUERIES, MOST_PHOTOS = 3, 64, 5


@dataclass
class Experiment:
    queries: Sequence[Query]
    labels: Mapping[int, Label]
    store: PictureStore
    relevance: Relevance = "product"
    seed: int = 0
    progress: Progress = field(default_factory=Progress)

    def run(
        self, name: str, index: Index[Any, Any], fusions: Sequence[str] = ALL_FUSIONS
    ) -> list[Run]:
        trial = _Trial(self, index, fusions)
        self.progress.stage(f"Evaluating {name}", len(self.queries))
        photos = max(len(query.pictures) for query in self.queries)
        size = int(np.clip(CHUNK_DISTANCES // (photos * len(index.layout.views)), 1, MAX_CHUNK))
        for chunk in batched(self.queries, size):
            trial.add(chunk)
            self.progress.advance(len(chunk))
        return [trial.finished(name, fusion) for fusion in fusions]


class _Trial:
    def __init__(self, plan: Experiment, index: Index[Any, Any], fusions: Sequence[str]) -> None:
        self.plan, self.index, self.default = plan, index, index.fusion
        self.fusions = [Fusion(name) for name in fusions if name not in BASELINES]
        self.judge = Judge(index.layout, plan.labels, plan.relevance)
        self.tallies = {name: Tally(self.judge) for name in fusions}
        first_views = Layout(index.segments, index.layout.views[index.layout.bounds[:-1]])
        self.first_views = index.method.open(index.fitted, index.segments, first_views)
        # The default fusion again, with verification off and with fewer photos.
        self.unverified = Tally(self.judge)
        most = min(MOST_PHOTOS, max(len(query.pictures) for query in plan.queries))
        self.by_photos = [Tally(self.judge) for _ in range(most if most > 1 else 0)]
        self.samples: dict[tuple[str, str], list[float]] = defaultdict(list)

    def add(self, queries: Sequence[Query]) -> None:
        index, tallies = self.index, self.tallies
        encoded = self._encoded(queries)
        for fusion, orders in zip(
            self.fusions, index.order_all(encoded, self.fusions), strict=True
        ):
            tallies[fusion].add(queries, orders)
            self._check_shortlist(encoded, fusion, orders)

        alone = [[photo] for photos in encoded for photo in photos]
        for name, against in ((SINGLE, self.first_views), (ONE_PHOTO, index)):
            if name in tallies:
                [orders] = against.order_all(alone, [self.default])
                tallies[name].add(queries, orders, per_photo=True)
        if self.default not in tallies:
            return
        if getattr(index.method, "verify", False):
            plain = index.with_settings({"verify": False})
            self.unverified.add(queries, plain.order_all(encoded, [self.default])[0])
        full = [at for at, photos in enumerate(encoded) if len(photos) >= len(self.by_photos)]
        for count, tally in enumerate(self.by_photos if full else [], 1):
            [orders] = index.order_all([encoded[at][:count] for at in full], [self.default])
            tally.add([queries[at] for at in full], orders)

    def finished(self, name: str, fusion: str) -> Run:
        tally, samples = self.tallies[fusion], self.samples
        summary = Summary.of(name, fusion, tally.outcomes, tally.avep, self.plan.seed)
        if fusion not in BASELINES:
            summary.encode_ms = statistics.median(samples["encode", ""])
            summary.rank_ms = statistics.median(samples["rank", fusion])
            summary.shortlist_changes = statistics.fmean(samples["changed", fusion] or [0])
        if fusion == self.default:
            summary.is_default, summary.top1_unverified = True, _top1(self.unverified)
            summary.top1_by_photos = [t for one in self.by_photos if (t := _top1(one)) is not None]
        return Run(summary=summary, outcomes=tally.outcomes)

    def _encoded(self, queries: Sequence[Query]) -> list[list[Any]]:
        """The first few queries pass the cache by, and are timed as a search would run them."""
        untimed = TIMED_QUERIES - len(self.samples["encode", ""])
        timed = [self._timed(query) for query in queries[:untimed]]
        pictures = [picture for query in queries[untimed:] for picture in query.pictures]
        cached = iter(self.index.encode_by(self.plan.store.features, pictures))
        return timed + [list(islice(cached, len(one.pictures))) for one in queries[untimed:]]

    def _timed(self, query: Query) -> list[Any]:
        index, photos = self.index, [self.plan.store.photo(one) for one in query.pictures]
        # Each ranking encodes afresh from these, so that none profits from the one before.
        store = MemoryStore(photos)
        encode = partial(index.encode_by, store.features, query.pictures)
        self.samples["encode", ""].append(milliseconds(encode))
        for fusion in self.fusions:
            self.samples["rank", fusion].append(milliseconds(partial(index.rank, encode(), fusion)))
        return encode()

    def _check_shortlist(self, encoded: list[list[Any]], fusion: Fusion, exact: Orders) -> None:
        index, changed = self.index, self.samples["changed", fusion]
        if not index.stores or len(index.layout) <= getattr(index.method, "shortlist", 0):
            return
        step = max(1, len(self.plan.queries) // SHORTLIST_QUERIES)
        for photos, slots in zip(encoded[::step], exact.slots[::step], strict=True):
            served = {hit.product for hit in index.rank(photos, fusion, 10).hits}
            changed.append(served != set(index.layout.products[slots[:10]].tolist()))


def _top1(tally: Tally) -> float | None:
    return float(tally.outcomes.scored("top1").mean()) if any(tally.outcomes.rank) else None
