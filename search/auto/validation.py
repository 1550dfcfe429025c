"""Queries made from the catalogue alone, and what `auto` concludes from them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product as combinations

import numpy as np

from search.arrays import Array, Arrays, bounds_of, unit
from search.auto import patches
from search.auto.samples import PHOTOS, Rows, Sample
from search.auto.space import Space
from search.auto.verdict import score_of
from search.fusion import Fusion

# The plain setting comes first.
SETTINGS = list(combinations((Fusion.LF_MIN_AVG, Fusion.EF_AVG), (1.0, 0.0, 3.0)))
MAX_REAL_QUERIES, MOST_CONFUSIONS = 160, 12
CLEARLY = 2.0  # Standard deviations, by a sign test.


@dataclass(frozen=True)
class Query:
    product: int
    rows: Array
    is_real: bool


@dataclass(frozen=True)
class Trial:
    query: Query
    # The winner under each of the settings.
    winners: list[int]
    present: float
    absent: float
    rival: int


def validate(sample: Sample, fit: Callable[[Array], Space], fitted: Arrays) -> Arrays:
    """Each half of the products is queried in a space that was fitted on the other half."""
    queries, products = list(_queries(sample)), np.arange(sample.real.products[-1] + 1)
    trials: list[Trial] = []
    strangers: list[float] = []
    for half in (0, 1):
        searcher = _Searcher(sample, fit(products[products % 2 != half]), fitted)
        trials += [searcher.run(query) for query in queries if query.product % 2 == half]
        strangers += searcher.stranger_scores()
    return _conclusions(sample, trials, strangers)


def _queries(sample: Sample) -> Iterator[Query]:
    products, random = sample.real.products, np.random.default_rng(0)
    sizes = np.bincount(products)
    usable = np.flatnonzero(sample.is_unseen & (sizes[products] > 1))
    chosen = np.unique(products[usable])
    for product in np.resize(chosen, min(MAX_REAL_QUERIES, len(usable))):
        own = random.permutation(usable[products[usable] == product])
        yield Query(product, own[: min(PHOTOS, sizes[product] // 2)], True)
    for rows in np.arange(len(sample.sources)).reshape(-1, PHOTOS):
        yield Query(sample.synthetic.products[rows[0]], rows, False)


class _Searcher:
    def __init__(self, sample: Sample, space: Space, fitted: Arrays) -> None:
        self.sample, self.space, self.fitted = sample, space, fitted
        self.views = space(sample.real.vectors)
        self.bounds = bounds_of(np.bincount(sample.real.products))
        self.sums = np.add.reduceat(self.views, self.bounds[:-1])
        self.means = unit(self.sums)
        self.view_bytes = cache(lambda row: patches.as_bytes(self._patches(sample.real, row)))
        # Twins share a picture. Neither is a wrong answer for the other, nor an absent product.
        holders = defaultdict(set)
        for view, product in zip(sample.views, sample.real.products, strict=True):
            holders[view.picture].add(product)
        self.twins = defaultdict(set)
        for own in holders.values():
            for product in own:
                self.twins[product] |= own

    def run(self, query: Query) -> Trial:
        source = self.sample.real if query.is_real else self.sample.synthetic
        photos, own = self.space(source.vectors[query.rows]), query.product
        cosines, early = photos @ self.views.T, self.means @ unit(photos.mean(axis=0))
        if query.is_real:
            cosines[:, query.rows] = -1
            early[own] = unit(self.sums[own] - photos.sum(axis=0)) @ unit(photos.mean(axis=0))
        nearest = np.maximum.reduceat(cosines, self.bounds[:-1], axis=1)
        distances = {
            Fusion.LF_MIN_AVG: np.sqrt(np.maximum(2 - 2 * nearest, 0)).mean(axis=0),
            Fusion.EF_AVG: np.sqrt(np.maximum(2 - 2 * early, 0)),
        }
        of_photo = cache(lambda photo: self._patches(source, query.rows[photo]))
        matches = cache(
            lambda photo, row: patches.best_matches(of_photo(photo), self.view_bytes(row))
        )

        def second_look(chosen: Array) -> Array:
            rows = [np.arange(self.bounds[one], self.bounds[one + 1]) for one in chosen]
            rows = [np.setdiff1d(one, query.rows) if query.is_real else one for one in rows]
            return patches.patch_scores(
                [cosines[:, one] for one in rows],
                lambda rival, photo, view: matches(photo, rows[rival][view]),
            )

        winners = []
        for fusion, weight in SETTINGS:
            final, chosen = distances[fusion], patches.rivals(distances[fusion])
            if weight and len(chosen) > 1:
                final = patches.adjusted(final, chosen, second_look(chosen), weight)
            winners.append(own if (best := int(final.argmin())) in self.twins[own] else best)
        scores = nearest.mean(axis=0)
        scores[list(self.twins[own])] = -1
        present = score_of(cosines[:, self.bounds[own] : self.bounds[own + 1]])
        return Trial(query, winners, present, float(scores.max()), int(scores.argmax()))

    def stranger_scores(self) -> list[float]:
        return (self.space(self.sample.strangers.vectors) @ self.views.T).max(axis=1).tolist()

    def _patches(self, rows: Rows, row: int) -> Array:
        return patches.whitened(self.fitted, rows.tokens[row])


def _conclusions(sample: Sample, trials: list[Trial], strangers: list[float]) -> Arrays:
    # Real views are the better evidence, so synthetic ones stand in only for products without any.
    covered = {one.query.product for one in trials if one.query.is_real}
    main = [one for one in trials if one.query.is_real or one.query.product not in covered]
    choice = _choose(trials)
    absent = [one.absent for one in main if one.absent > -1]
    ids = np.array([view.product for view in sample.views])[
        bounds_of(np.bincount(sample.real.products))[:-1]
    ]
    confused = Counter(
        tuple(sorted((one.query.product, one.rival)))
        for one in trials
        if one.absent > max(-1, one.present - patches.REACH / 2)
    )
    pairs = [pair for pair, _ in confused.most_common(MOST_CONFUSIONS)]
    return {
        "setting": np.array([list(Fusion).index(SETTINGS[choice][0]), SETTINGS[choice][1]]),
        "absent": np.sort(absent if len(absent) > len(strangers) else absent + strangers),
        "present": np.sort([one.present for one in main] or [1.0]),
        "share": np.array([sample.share]),
        "right": np.array([one.winners[choice] == one.query.product for one in main], bool),
        "is_real": np.array([one.query.is_real for one in main], bool),
        "confused": ids[np.array(pairs, int).reshape(-1, 2)],
    }


def _choose(trials: list[Trial]) -> int:
    """The plain setting, unless one is clearly better and no worse on either kind of query."""
    if not trials:
        return 0
    right = np.array([np.equal(one.winners, one.query.product) for one in trials], int)
    gains, is_real = right - right[:, :1], np.array([one.query.is_real for one in trials])
    clarity = gains.sum(axis=0) / np.sqrt(np.maximum(np.abs(gains).sum(axis=0), 1))
    never_worse = (gains[is_real].sum(axis=0) >= 0) & (gains[~is_real].sum(axis=0) >= 0)
    return int(np.where(never_worse & (clarity >= CLEARLY), clarity, 0).argmax())
