"""Finds what is wrong with a catalogue's pictures: duplicates, misfiled ones, and look-alikes.

A graph of nearest neighbours names the suspects, and a bounded number of real searches decides.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import faiss
import numpy as np

from search.arrays import Array, unit
from search.corpus import Progress
from search.parallel import batched
from search.pipeline.answer import Hit
from search.pipeline.index import Index
from search.pipeline.layout import Layout
from search.pipeline.query import Query
from search.pipeline.shortlist import VIEWS

BATCH = 2000
LINKS = 16
NEIGHBOURS = 6
MOST_SUSPECTS = 400
MOST_PHOTOS = 3
# A product is another's duplicate if a search with its pictures finds that one this surely, if
# each finds the other a little less surely, or if this many of their keypoints match.
SAME_PROBABILITY = 0.95
MUTUAL_PROBABILITY = 0.9
SAME_INLIERS = 40
# Copies share the probability of a product that was entered three times. Each has this much.
SHARED_PROBABILITY = 0.2
# A picture is suspect if another product is this much nearer than its own, in cosine.
MISFILED_GAP = 0.15
MISFILED_PROBABILITY = 0.9
LOOK_ALIKE_COSINE = 0.5
MOST_LOOK_ALIKES = 12


class Misfiled(NamedTuple):
    picture: str
    product: int
    # The product that it seems to show.
    shown: int


class Health(NamedTuple):
    """Products go by their ids, and each list has the likeliest first."""

    duplicates: list[tuple[int, int]]
    misfiled: list[Misfiled]
    look_alikes: list[tuple[int, int]]


def examine(index: Index, progress: Progress) -> Health:
    progress.stage("Comparing products")
    graph = _Graph(index)
    pairs, views = graph.nearest_pairs(), graph.stray_views()
    progress.stage("Checking what looks alike", len(pairs[:MOST_SUSPECTS]) + len(views))
    layout, misfiled = index.layout, _misfiled(index, views, progress)
    # One picture in the wrong place makes two products find each other.
    explained = {_pair(one.product, one.shown) for one in misfiled}
    suspected = _duplicates(index, pairs[:MOST_SUSPECTS], progress)
    duplicates = dict.fromkeys(pair for pair in suspected if pair not in explained)
    alike = [_pair(*layout.products[list(slots)].tolist()) for slots in graph.look_alikes(pairs)]
    look_alikes = [pair for pair in alike if pair not in duplicates and pair not in explained]
    return Health(list(duplicates), misfiled, look_alikes[:MOST_LOOK_ALIKES])


class _Graph:
    """Each product's mean vector, in an HNSW graph whose cost grows as n log n."""

    def __init__(self, index: Index) -> None:
        self._layout, parts = index.layout, batched(index.layout.products, BATCH)
        self._views = np.concatenate([index.store_rows(VIEWS, some)[1] for some in parts])
        self._sums = np.add.reduceat(self._views, self._layout.bounds[:-1])
        self._means = unit(self._sums)
        self._graph = faiss.IndexHNSWFlat(self._means.shape[1], LINKS, faiss.METRIC_INNER_PRODUCT)
        self._graph.add(self._means)

    def nearest_pairs(self) -> list[tuple[int, int]]:
        """Each product's slot with its nearest one's, the pairs that stand out most first."""
        cosines, slots = self._nearest_others(self._means, self._layout.slots())
        # In a crowd of look-alikes every cosine is high, so the lead over the crowd counts too.
        merit = 2 * cosines[:, 0] - cosines[:, 2].clip(0)
        pairs: dict[tuple[int, int], None] = {}
        for slot in np.argsort(-merit, kind="stable").tolist():
            other = int(slots[slot, 0])
            if other >= 0 and not self._are_twins(slot, other):
                pairs[_pair(slot, other)] = None
        return list(pairs)

    def stray_views(self) -> list[int]:
        """The entries of views that are nearer to another product than to the rest of their own."""
        layout = self._layout
        entries = np.flatnonzero(np.diff(layout.bounds)[layout.slot_of_view] > 1)
        views, slots = self._views[entries], layout.slot_of_view[entries]
        to_own = (views * unit(self._sums[slots] - views)).sum(axis=1)
        gaps = self._nearest_others(views, slots)[0][:, 0] - to_own
        order = np.argsort(-gaps, kind="stable")[:MOST_SUSPECTS]
        return entries[order[gaps[order] > MISFILED_GAP]].tolist()

    def look_alikes(self, pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
        """Those that another photo would help most: the nearest, with the fewest pictures."""
        sizes = np.diff(self._layout.bounds)
        cosines = {pair: self._means[pair[0]] @ self._means[pair[1]] for pair in pairs}
        near = [pair for pair in pairs if cosines[pair] >= LOOK_ALIKE_COSINE]
        return sorted(near, key=lambda pair: (1 - cosines[pair]) * sizes[list(pair)].min())

    def _nearest_others(self, vectors: Array, own_slots: Array) -> tuple[Array, Array]:
        """The cosines and the slots, the nearest first. Where there are too few, a slot is -1."""
        cosines, slots = self._graph.search(vectors, NEIGHBOURS)
        slots[slots == own_slots[:, None]] = -1
        cosines[slots < 0] = -1
        order = np.argsort(-cosines, axis=1, kind="stable")
        return np.take_along_axis(cosines, order, 1), np.take_along_axis(slots, order, 1)

    def _are_twins(self, *slots: int) -> bool:
        layout = self._layout
        first, second = ({*map(layout.picture, _entries(layout, slot))} for slot in slots)
        return not first.isdisjoint(second)


def _misfiled(index: Index, strays: list[int], progress: Progress) -> list[Misfiled]:
    """The strays that find another product, which their own product's other views do not."""
    layout, misfiled = index.layout, []
    for entry in strays:
        slot = layout.slot_of_view[entry]
        others = [other for other in _entries(layout, slot) if other != entry][:MOST_PHOTOS]
        for hit in _searched(index, [entry])[:1]:
            if (hit.probability or 0) >= MISFILED_PROBABILITY and not any(
                rival.product == hit.product for rival in _searched(index, others)[:1]
            ):
                product = int(layout.products[slot])
                misfiled.append(Misfiled(layout.picture(entry), product, hit.product))
        progress.advance()
    return misfiled


def _duplicates(
    index: Index, pairs: list[tuple[int, int]], progress: Progress
) -> Iterator[tuple[int, int]]:
    layout, probabilities = index.layout, dict[tuple[int, int], float]()
    searched: set[int] = set()
    for slots in pairs:
        for slot in sorted({*slots} - searched):
            product = int(layout.products[slot])
            hits = _searched(index, _entries(layout, slot)[:MOST_PHOTOS])
            probabilities |= {(product, hit.product): hit.probability or 0 for hit in hits}
            shares = [probabilities[product, hit.product] for hit in hits]
            is_sure = sum(one for one in shares if one >= SHARED_PROBABILITY) >= SAME_PROBABILITY
            for hit, share in zip(hits, shares, strict=True):
                mutual = min(share, probabilities.get((hit.product, product), 0))
                if (
                    (is_sure and share >= SHARED_PROBABILITY)
                    or mutual >= MUTUAL_PROBABILITY
                    or (hit.matches and hit.matches.inliers >= SAME_INLIERS)
                ):
                    yield _pair(product, hit.product)
        searched.update(slots)
        progress.advance()


def _searched(index: Index, entries: list[int]) -> list[Hit]:
    """What one product's views find, if the catalogue lacked that product and its twins."""
    layout = index.layout
    twins = layout.slot_of_view[np.concatenate([layout.twins(entry) for entry in entries])]
    pictures = tuple(map(layout.picture, entries))
    query = Query(pictures, index.store, absent=layout.products[twins], is_quick=True)
    with suppress(FileNotFoundError):  # It has been deleted since the index was opened.
        return index.rank(query, k=2).hits
    return []


def _entries(layout: Layout, slot: int) -> list[int]:
    return list(range(layout.bounds[slot], layout.bounds[slot + 1]))


def _pair(one: int, other: int) -> tuple[int, int]:
    return min(one, other), max(one, other)
