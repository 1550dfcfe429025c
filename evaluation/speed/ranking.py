"""Ranking alone, beside the first paper's way: a NumPy loop over the products."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evaluation.speed.measurement import Measurement, median, milliseconds
from search.arrays import Array, unit
from search.corpus import View
from search.dense import Embedding, Vectors
from search.encoders.encoder import Embedded
from search.features import MemoryStore
from search.fusion import Fusion
from search.images import Photo
from search.pipeline.index import Index
from search.pipeline.layout import Layout, Members
from search.pipeline.method import Segment
from search.pipeline.query import Query
from search.records import Record

LATE: dict[Fusion, Callable[[Array], float]] = {
    Fusion.LF_MIN: lambda d: d.min(),
    Fusion.LF_AVG: lambda d: d.mean(),
    Fusion.LF_WAVG: lambda d: (d * d).sum() / d.sum(),
    Fusion.LF_IWAVG: lambda d: d.size / (1 / d).sum(),
    Fusion.LF_MIN_AVG: lambda d: d.min(axis=1).mean(),
    Fusion.LF_MIN_WAVG: lambda d: (d.min(axis=1) ** 2).sum() / d.min(axis=1).sum(),
}
LOOPED_QUERIES, LOOP = 20, "a NumPy loop over the products"


def ranking() -> Iterator[Measurement]:
    """Time does not depend on the values, so these are generated vectors."""
    one = _Case(products=1000, views=5000, queries=LOOPED_QUERIES)
    times = [(one.served(fusion), one.looped(fusion), fusion) for fusion in Fusion]
    ours, looped, fusion = max(times, key=lambda pair: pair[0] / pair[1])
    yield Measurement(f"Ranking 5,000 generated views, worst fusion ({fusion})", ours, looped, LOOP)

    many = _Case(products=81, views=2640, queries=800)
    ours = milliseconds(many.evaluate)
    looped = sum(many.looped(fusion) for fusion in Fusion) * len(many.queries)
    yield Measurement("All fusions, 800 queries on 2,640 generated views", ours, looped, LOOP)


class _Cached:
    """The generated vectors are in the store already, so no picture reaches this."""

    key = "generated"
    record = Embedded

    def extract(self, photos: Sequence[Photo]) -> list[Embedded]:
        raise NotImplementedError


class _Given(Embedding):
    def extractor(self) -> _Cached:
        return _Cached()


class _Case:
    def __init__(self, products: int, views: int, queries: int) -> None:
        random = np.random.default_rng(0)
        vectors = unit(random.standard_normal((views, 768), np.float32))
        owners = np.arange(views) * products // views
        corpus = [View(n, int(owner), random.bytes(32).hex()) for n, owner in enumerate(owners)]
        segment = Segment(Members.of(corpus), Vectors(vectors))
        self.layout, self.store = Layout([segment.members]), MemoryStore([])
        self.index = Index(_Given(), Record(), [segment], self.layout, self.store)
        self.products = np.split(vectors, self.layout.bounds[1:-1])
        self.queries = [tuple(f"{n}-{photo}" for photo in range(3)) for n in range(queries)]
        self.photos = {}
        for query in self.queries:
            self.photos[query] = unit(random.standard_normal((3, 768), np.float32))
            for picture, vector in zip(query, self.photos[query], strict=True):
                self.store.remember(picture, _Cached.key, Embedded(vector).to_arrays())

    def served(self, fusion: Fusion) -> float:
        return self._median(lambda query: self.index.rank(Query(query, self.store), fusion))

    def evaluate(self) -> None:
        for query in (Query(pictures, self.store) for pictures in self.queries):
            for fusion in Fusion:
                self.index.rank(query, fusion)

    def looped(self, fusion: Fusion) -> float:
        def distance(photos: Array, views: Array) -> float:
            if fusion.is_early:
                asked, held = (
                    unit(side.max(axis=0) if fusion is Fusion.EF_MAX else side.mean(axis=0))
                    for side in (photos, views)
                )
                return float(np.linalg.norm(asked - held))
            return LATE[fusion](np.linalg.norm(photos[:, None] - views, axis=2))

        def rank(query: tuple[str, ...]) -> Array:
            photos = self.photos[query]
            return np.argsort([distance(photos, views) for views in self.products])

        return self._median(rank)

    def _median(self, rank: Callable[[tuple[str, ...]], object]) -> float:
        return median(rank, self.queries[:LOOPED_QUERIES])
