"""Ranks products by their histograms, and then by geometric verification."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array, bounds_of
from search.fusion import Fusion, fuse_late
from search.local import histograms
from search.local.features import LocalFeatures
from search.local.inverted_file import InvertedFile, Postings
from search.local.keypoints import Keypoints
from search.local.records import LocalViews, Vocabulary
from search.local.verification import Fit, as_matches, central_weight, for_matching
from search.parallel import on_all_cores
from search.pipeline.answer import Matches
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.scorer import Scorer, Scores
from search.timing import timed

if TYPE_CHECKING:
    from search.local.method import LocalMethod

# So little of the histograms' distance only decides between products with equal support.
TIE_BREAK = 1e-9


@dataclass(frozen=True)
class EncodedPhoto:
    # Its histogram.
    keys: Array
    weights: Array
    keypoints: Keypoints
    size: Array
    # By entry.
    fits: dict[int, Fit | None] = field(default_factory=dict)


class LocalScorer(Scorer):
    """An *entry* is a view's position in the layout, and a *slot* a product's."""

    def __init__(
        self,
        method: LocalMethod,
        fitted: Vocabulary,
        contents: Sequence[LocalViews],
        layout: Layout,
    ) -> None:
        super().__init__(layout)
        self.method, self.fitted, self.contents = method, fitted, contents
        self._first_rows = bounds_of([len(content.masses) for content in contents])
        self._entry_of_row = np.full(self._first_rows[-1], -1)
        self._entry_of_row[layout.rows] = np.arange(len(layout.rows))
        self._masses = np.concatenate([content.masses for content in contents])[layout.rows]
        self._product_masses: dict[Fusion, Array] = {}

    def score(self, query: Query, slots: Array, fusion: Fusion) -> Scores:
        """Verified products come first, by their support. The others follow by histogram."""
        photos = [
            query.once(number, self, partial(self._encoded, features))
            for number, features in enumerate(query.features(self.method.query_extractor()))
        ]
        with timed("Histograms"):
            to_views = np.stack(
                [
                    query.once(number, (self, "views"), partial(self._to_views, photo))
                    for number, photo in enumerate(photos)
                ]
            )
        entries, bounds = self.layout.select(slots)
        distances = self._to_products(photos, to_views, fusion)[slots]
        if not self.method.verify:
            return Scores(slots, distances, to_views[:, entries], bounds)

        inliers = self._inliers(photos, to_views, entries)
        support = self._support(photos, inliers)[slots]
        distances = np.where(support, 1 / (1 + support) + TIE_BREAK * distances, 1 + distances)
        # A histogram's distance is at most 1, so any view with inliers is nearer than one without.
        by_inliers = to_views / 2 - inliers
        matches = {
            int(place): self._best_matches(photos, by_inliers, slots[place])
            for place in np.flatnonzero(support)
        }
        return Scores(slots, distances, by_inliers[:, entries], bounds, matches)

    def _encoded(self, features: LocalFeatures) -> EncodedPhoto:
        keys, counts = np.unique(self.method.terms(self.fitted, features), return_counts=True)
        keypoints = for_matching(features.frames, features.original_descriptors)
        return EncodedPhoto(keys, counts * self._idf(keys), keypoints, features.size)

    def _support(self, photos: Sequence[EncodedPhoto], inliers: Array) -> Array:
        """Each slot's weight of distinct keypoints that any of its views confirms."""
        support, points = np.zeros(len(self.layout)), defaultdict(list)
        for photo, entry in np.argwhere(inliers):
            if fit := self._fit(photos[photo], entry):
                points[photo, self.layout.slot_of_view[entry]].append(fit.photo_points)
        for (photo, slot), confirmed in points.items():
            support[slot] += central_weight(np.concatenate(confirmed), photos[photo].size)
        return support

    def _idf(self, keys: Array) -> Array:
        return np.ones(len(keys)) if self.method.phrases else self.fitted.idf[keys]

    def _look_up(self, keys: Array) -> Postings:
        """The weight of these terms in each entry."""
        parts, width, idf = [], self.method.term_width(self.fitted), self._idf(keys)
        for content, first_row in zip(self.contents, self._first_rows, strict=False):
            file = InvertedFile(content.starts, content.postings, width, len(content.masses))
            terms, rows, counts = file.look_up(keys)
            entries = self._entry_of_row[first_row + rows]
            live = entries >= 0
            parts.append(Postings(terms[live], entries[live], (counts * idf[terms])[live]))
        return histograms.joined(parts)

    def _to_views(self, photo: EncodedPhoto) -> Array:
        found = self._look_up(photo.keys)
        return histograms.distances(self.method.similarity, photo.weights, found, self._masses)

    def _to_products(
        self, photos: Sequence[EncodedPhoto], to_views: Array, fusion: Fusion
    ) -> Array:
        if not fusion.is_early:
            return fuse_late(to_views, np.array([0, len(photos)]), self.layout.bounds, fusion)[0]
        own = [Postings(one.keys, np.zeros(len(one.keys), int), one.weights) for one in photos]
        keys, _, weights = histograms.fuse(
            histograms.joined(own), np.zeros(1, int), np.array([len(photos)]), fusion
        )
        found = self._fused(keys, fusion)
        return histograms.distances(self.method.similarity, weights, found, self._totals(fusion))

    def _fused(self, keys: Array, fusion: Fusion) -> Postings:
        sizes = np.diff(self.layout.bounds)
        return histograms.fuse(self._look_up(keys), self.layout.slot_of_view, sizes, fusion)

    def _totals(self, fusion: Fusion) -> Array:
        """The total weight of each product's fused histogram. Intersection does not use it."""
        if self.method.similarity == "intersection":
            return np.zeros(len(self.layout))
        if fusion not in self._product_masses:
            _, slots, weights = self._fused(np.arange(len(self.fitted.idf)), fusion)
            self._product_masses[fusion] = np.bincount(slots, weights, len(self.layout))
        return self._product_masses[fusion]

    def _inliers(self, photos: Sequence[EncodedPhoto], to_views: Array, allowed: Array) -> Array:
        """Of each photo with its nearest allowed entries, and zero for all others."""
        nearest = np.argsort(to_views[:, allowed], kind="stable")[:, : self.method.verify_top]
        pairs = [(at, entry) for at, row in enumerate(allowed[nearest]) for entry in row]
        fits = on_all_cores(lambda pair: self._fit(photos[pair[0]], pair[1]), pairs)
        inliers = np.zeros(to_views.shape, int)
        for pair, fit in zip(pairs, fits, strict=True):
            inliers[pair] = len(fit.photo_points) if fit else 0
        return inliers

    @timed("Verification")
    def _fit(self, photo: EncodedPhoto, entry: int) -> Fit | None:
        if entry not in photo.fits:
            photo.fits[entry] = self.method.verifier(photo.keypoints, self._view(entry)[0])
        return photo.fits[entry]

    def _best_matches(self, photos: Sequence[EncodedPhoto], distances: Array, slot: int) -> Matches:
        """Those of the verified product's best pair of a photo and a view."""
        first, last = self.layout.bounds[slot : slot + 2]
        photo, view = divmod(int(distances[:, first:last].argmin()), last - first)
        fit, (keypoints, size) = self._fit(photos[photo], first + view), self._view(first + view)
        assert fit is not None
        return as_matches(fit, int(photo), photos[photo].size, keypoints.frames, size)

    def _view(self, entry: int) -> tuple[Keypoints, Array]:
        row = self.layout.rows[entry]
        number = np.searchsorted(self._first_rows, row, side="right") - 1
        content, row = self.contents[number], row - self._first_rows[number]
        rows = slice(*content.bounds[row : row + 2])
        return for_matching(content.frames[rows], content.descriptors[rows]), content.sizes[row]
