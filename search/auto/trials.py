"""Queries made from the catalogue alone, and how each one fares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from search.arrays import Array, Arrays, bounds_of, unit
from search.auto import patches, rivals
from search.auto.rivals import Setting
from search.auto.samples import PHOTOS, Rows, Sample
from search.auto.space import Space
from search.auto.verdict import score_of, with_less_noise

MAX_REAL_QUERIES = 160


@dataclass(frozen=True)
class Query:
    product: int
    rows: Array
    # How many of them may be held out of the catalogue: half of a look. 0 for synthetic rows.
    most_held_out: int
    is_posed: bool = False  # A real view that is no retake.

    @property
    def is_real(self) -> bool:
        return self.most_held_out > 0


@dataclass(frozen=True)
class Trial:
    query: Query
    # The winner under each of the settings.
    winners: list[int]
    # For each number of photos, the score of its own product and the best score of any other.
    present: list[float]
    absent: list[float]
    rival: int
    # What its first photo would score if its product had studio pictures alone. 0 if unknown.
    by_studio: float


def trial_queries(sample: Sample) -> Iterator[Query]:
    products, random = sample.real.products, np.random.default_rng(0)
    usable = np.flatnonzero(sample.is_unseen & (np.bincount(products)[products] > 1))
    chosen, photographed = np.unique(products[usable]), set()
    for product in np.resize(chosen, min(MAX_REAL_QUERIES, len(usable))):
        rows = random.permutation(usable[products[usable] == product])
        if not sample.is_retake[first := rows[0]]:
            yield Query(product, rows[:PHOTOS], (products == product).sum() // 2, is_posed=True)
        else:
            is_alike = sample.looks == sample.looks[first]
            retakes = rows[(is_alike & sample.is_retake)[rows]]
            yield Query(product, retakes[:PHOTOS], is_alike.sum() // 2)
            photographed.add(product)
    # Real phone photos are the better evidence, so synthetic ones stand in only where none exist.
    for rows in np.arange(len(sample.sources)).reshape(-1, PHOTOS):
        if (product := sample.synthetic.products[rows[0]]) not in photographed:
            yield Query(product, rows, 0)


class Searcher:
    def __init__(self, sample: Sample, names: Array | None, space: Space, fitted: Arrays) -> None:
        self.names = np.zeros_like(sample.real.embeddings) if names is None else names
        self.sample, self.space, self.fitted = sample, space, fitted
        self.views = space(sample.real.vectors)
        self.bounds = bounds_of(np.bincount(sample.real.products))
        self.means = unit(np.add.reduceat(self.views, self.bounds[:-1]))
        sizes = np.diff(self.bounds)[np.logical_and.reduceat(sample.is_studio, self.bounds[:-1])]
        self.studio_only_views = np.median(sizes) if len(sizes) else 0
        self.view_bytes = cache(lambda row: patches.as_bytes(self._patches(sample.real, row)))
        # Twins share a picture. Neither is a wrong answer for the other, nor an absent product.
        holders = defaultdict(set)
        for view, product in zip(sample.views, sample.real.products, strict=True):
            holders[view.picture].add(product)
        self.twins: dict[int, set[int]] = defaultdict(set)
        for own in holders.values():
            for product in own:
                self.twins[product] |= own

    def run(self, query: Query, settings: list[Setting]) -> Trial:
        source, own = self.sample.real if query.is_real else self.sample.synthetic, query.product
        photos, own_rows = self.space(source.vectors[query.rows]), self._rows(own)
        cosines = photos @ self.views.T
        others = [self._similarities(photos[:n], cosines[:n]).max(axis=0) for n in (1, 2, 3)]
        for scores in others:
            scores[list(self.twins[own])] = -1

        if query.is_real:
            photos, cosines = photos[: query.most_held_out], cosines[: query.most_held_out]
            cosines[:, query.rows[: len(photos)]] = -1
            own_rows = np.setdiff1d(own_rows, query.rows[: len(photos)])
        early, late = np.sqrt(np.maximum(2 - 2 * self._similarities(photos, cosines), 0))
        early[own] = np.linalg.norm(unit(self.views[own_rows].sum(0)) - unit(photos.sum(0)))

        of_photo = cache(lambda photo: self._patches(source, int(query.rows[photo])))
        matches = cache(
            lambda photo, row: patches.best_matches(of_photo(photo), self.view_bytes(row))
        )

        def winner(setting: Setting) -> int:
            distances = early if setting.fusion.is_early else late
            near = rivals.nearest(distances)
            rows = [own_rows if one == own else self._rows(one) for one in near]

            def patch_scores() -> Array:
                return patches.patch_scores(
                    [cosines[:, one] for one in rows],
                    lambda rival, photo, view: matches(photo, rows[rival][view]),
                )

            def embeddings() -> tuple[Array, Array, Array]:
                return (
                    unit(source.embeddings[query.rows[: len(photos)]].sum(axis=0)),
                    unit(np.stack([self.sample.real.embeddings[one].sum(axis=0) for one in rows])),
                    self.names[self.bounds[near]].astype(np.float32),
                )

            best = near[0]
            if len(near) > 1:
                scores = rivals.compared(distances[near], setting, patch_scores, embeddings)
                best = near[scores.argmax()]
            return own if best in self.twins[own] else int(best)

        def present(count: int) -> float:
            """Holding views out leaves fewer on both sides than a user's query will have."""
            score = score_of(photos[:count], self.views[own_rows])
            used = 1 / len(photos[:count]) + 1 / len(own_rows)
            return with_less_noise(score, (1 / count + 1 / len(self._rows(own))) / used)

        return Trial(
            query,
            list(map(winner, settings)),
            [present(count) for count in (1, 2, 3)],
            [float(scores.max()) for scores in others],
            int(others[0].argmax()),
            self._by_studio(query.rows[0]) if query.is_real and not query.is_posed else 0,
        )

    def _by_studio(self, row: int) -> float:
        """From the studio pictures of its look, as if they were as many as such products have."""
        is_studio, looks = self.sample.is_studio, self.sample.looks
        if not len(studio := self.views[is_studio & (looks == looks[row])]):
            return 0
        usual = self.studio_only_views or len(studio)
        score = score_of(self.views[[row]], studio)
        return float(with_less_noise(score, (1 + 1 / usual) / (1 + 1 / len(studio))))

    def _similarities(self, photos: Array, cosines: Array) -> Array:
        """To every product: of the means, and of the nearest views."""
        nearest = np.maximum.reduceat(cosines, self.bounds[:-1], axis=1).mean(axis=0)
        return np.stack([self.means @ unit(photos.mean(axis=0)), nearest])

    def _rows(self, product: int) -> Array:
        return np.arange(self.bounds[product], self.bounds[product + 1])

    def _patches(self, rows: Rows, row: int) -> Array:
        return patches.whitened(self.fitted, rows.tokens[row])
