"""Ranks products by their histograms, and then by geometric verification."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array, Arrays, bounds_of
from search.evidence import Evidence
from search.fusion import Fusion, fuse_late
from search.index import Hit, Index, LookAgain, Orders, Ranking
from search.layout import Layout
from search.local import histograms
from search.local.inverted_file import InvertedFile, Postings
from search.local.keypoints import Keypoints
from search.local.verification import Fit, Verifier, central_weight, evidence, for_matching
from search.parallel import on_all_cores
from search.timing import timed

if TYPE_CHECKING:
    from search.local.method import LocalMethod


@dataclass(frozen=True)
class EncodedPhoto:
    keys: Array
    weights: Array
    keypoints: Keypoints
    size: Array
    # Verifications by view id. They do not depend on the fusion, so an evaluation reuses them.
    fits: dict[tuple[Verifier, int], Fit | None] = field(default_factory=dict)


class LocalIndex(Index["LocalMethod", EncodedPhoto]):
    """An *entry* is a view's position in the layout, and a *slot* a product's."""

    def __init__(
        self, method: "LocalMethod", fitted: Arrays, segments: Sequence[Arrays], layout: Layout
    ) -> None:
        super().__init__(method, fitted, segments, layout)
        self._first_rows = bounds_of([len(segment["views"]) for segment in segments])
        self._entry_of_row = np.full(self._first_rows[-1], -1)
        self._entry_of_row[layout.rows] = np.arange(len(layout.rows))
        self._masses = np.concatenate([segment["masses"] for segment in segments])[layout.rows]
        self._product_masses: dict[Fusion, Array] = {}

    def prepare(self, features: Arrays, look_again: LookAgain) -> EncodedPhoto:
        keys, counts = np.unique(self.method.terms(self.fitted, features), return_counts=True)
        frames = features["frames"]
        keypoints = for_matching(frames, features["descriptors"][: len(frames)])
        return EncodedPhoto(keys, counts * self._idf(keys), keypoints, features["size"])

    def rank(
        self,
        encoded: Sequence[EncodedPhoto],
        fusion: Fusion | None = None,
        k: int = 10,
        among: Array | None = None,
    ) -> Ranking:
        layout, slots = self.layout, self.layout.slots(among)
        to_views, inliers = self._compare(encoded, slots)
        support = self._support(encoded, inliers)
        order, distances = self._order(encoded, to_views, support, fusion or self.fusion)
        hits, closeness = [], inliers - to_views / 2
        for slot in order[np.isin(order, slots)][:k]:
            own = closeness[:, layout.bounds[slot] : layout.bounds[slot + 1]]
            photo, view = divmod(int(own.argmax()), own.shape[1])
            entry = layout.bounds[slot] + view
            proof = self._evidence(encoded[photo], photo, entry) if inliers[photo, entry] else None
            product, view = int(layout.products[slot]), int(layout.views[entry])
            hits.append(Hit(product, float(distances[slot]), view, proof))
        return Ranking(hits)

    def order_all(
        self, queries: Sequence[Sequence[EncodedPhoto]], fusions: Sequence[Fusion]
    ) -> list[Orders]:
        compared, orders = [], []
        for query in queries:
            to_views, inliers = self._compare(query, self.layout.slots())
            compared.append((query, to_views, self._support(query, inliers)))
        for fusion in fusions:
            slots, distances = zip(*(self._order(*one, fusion) for one in compared), strict=True)
            orders.append(Orders(np.stack(slots), -np.min(distances, axis=1)))
        return orders

    def _compare(self, photos: Sequence[EncodedPhoto], slots: Array) -> tuple[Array, Array]:
        """Histogram distances and inliers, each of shape (photos, entries)."""
        with timed("Histograms"):
            to_views = np.stack([self._to_views(photo) for photo in photos])
        if not self.method.verify:
            return to_views, np.zeros(to_views.shape, int)
        return to_views, self._inliers(photos, to_views, self.layout.select(slots)[0])

    def _order(
        self, photos: Sequence[EncodedPhoto], to_views: Array, support: Array, fusion: Fusion
    ) -> tuple[Array, Array]:
        """All slots from best to worst, and each slot's distance."""
        distances = self._to_products(photos, to_views, fusion)
        order = np.lexsort((distances, -support))
        if self.method.verify:
            distances = np.where(support, 1 / (1 + support), 1 + distances)
        return order, distances

    def _support(self, photos: Sequence[EncodedPhoto], inliers: Array) -> Array:
        """Each slot's weight of distinct keypoints that any of its views confirms."""
        support, points = np.zeros(len(self.layout)), defaultdict(list)
        for at, entry in np.argwhere(inliers):
            if fit := self._fit(photos[at], entry):
                points[at, self.layout.slot_of_view[entry]].append(fit.photo_points)
        for (at, slot), own in points.items():
            support[slot] += central_weight(np.concatenate(own), photos[at].size)
        return support

    def _idf(self, keys: Array) -> Array:
        return np.ones(len(keys)) if self.method.phrases else self.fitted["idf"][keys]

    def _look_up(self, keys: Array) -> Postings:
        """The weight of these terms in each entry."""
        parts, width, idf = [], self.method.term_width(self.fitted), self._idf(keys)
        for segment, first_row in zip(self.segments, self._first_rows, strict=False):
            file = InvertedFile(
                segment["starts"], segment["postings"], width, len(segment["views"])
            )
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
            _, slots, weights = self._fused(np.arange(len(self.fitted["idf"])), fusion)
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
        verifier = self.method.verifier
        if (key := (verifier, int(self.layout.views[entry]))) not in photo.fits:
            photo.fits[key] = verifier(photo.keypoints, self._view(entry)[0])
        return photo.fits[key]

    def _evidence(self, photo: EncodedPhoto, at: int, entry: int) -> Evidence | None:
        fit, (view, view_size) = self._fit(photo, entry), self._view(entry)
        return evidence(fit, at, photo.size, view.frames, view_size) if fit else None

    def _view(self, entry: int) -> tuple[Keypoints, Array]:
        row = self.layout.rows[entry]
        at = np.searchsorted(self._first_rows, row, side="right") - 1
        segment, row = self.segments[at], row - self._first_rows[at]
        own = slice(*segment["bounds"][row : row + 2])
        keypoints = for_matching(segment["frames"][own], segment["descriptors"][own])
        return keypoints, segment["sizes"][row]
