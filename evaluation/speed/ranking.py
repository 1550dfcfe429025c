"""Ranking alone, beside the first paper's way: a NumPy loop over the products."""

from collections.abc import Callable, Iterator

import numpy as np

from evaluation.speed.measurement import Measurement, median, milliseconds
from search.arrays import Array, unit
from search.dense import SIGLIP2
from search.fusion import Fusion
from search.layout import Layout
from search.parallel import batched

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
    chunks = batched(many.queries, 32)
    ours = milliseconds(lambda: [many.index.order_all(chunk, list(Fusion)) for chunk in chunks])
    looped = sum(many.looped(fusion) for fusion in Fusion) * len(many.queries)
    yield Measurement("All fusions, 800 queries on 2,640 generated views", ours, looped, LOOP)


class _Case:
    def __init__(self, products: int, views: int, queries: int) -> None:
        random = np.random.default_rng(0)
        vectors = unit(random.standard_normal((views, 768), np.float32))
        owners = np.arange(views) * products // views
        segments = [{"vectors": vectors, "views": np.arange(views), "products": owners}]
        self.index = SIGLIP2.open({}, segments, Layout(segments))
        self.products = np.split(vectors, self.index.layout.bounds[1:-1])
        self.queries = [
            list(unit(one)) for one in random.standard_normal((queries, 3, 768), np.float32)
        ]

    def served(self, fusion: Fusion) -> float:
        return self._median(lambda photos: self.index.rank(photos, fusion))

    def looped(self, fusion: Fusion) -> float:
        def distance(photos: Array, views: Array) -> float:
            if fusion.is_early:
                fuse = np.max if fusion is Fusion.EF_MAX else np.mean
                return float(np.linalg.norm(unit(fuse(photos, 0)) - unit(fuse(views, 0))))
            return LATE[fusion](np.linalg.norm(photos[:, None] - views, axis=2))

        def rank(query: list[Array]) -> Array:
            photos = np.stack(query)
            return np.argsort([distance(photos, views) for views in self.products])

        return self._median(rank)

    def _median(self, rank: Callable[[list[Array]], object]) -> float:
        return median(rank, self.queries[:LOOPED_QUERIES])
