"""Picks the products of a large catalogue that are worth comparing with some words."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from search.arrays import Array
from search.parallel import batched
from search.pipeline.layout import Layout
from search.words.meanings import Meanings

BATCH = 2000
# Changed products join every shortlist, until there are more than this.
MOST_CHANGED = 500


class Summaries:
    """A vector of bytes for each product, made when a search first needs them.

    That takes seconds in a large catalogue, so they go on serving after a few changes.
    """

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._table: _Table | None = None

    def shortlist(self, meanings: Meanings, vector: Array, allowed: Array, size: int) -> Array:
        """Of the allowed slots, the `size` that fit best, and any that have changed lately."""
        if len(allowed) <= size:
            return allowed
        with self._guard:
            table = self._table
            if (
                table is None
                or ((rows := table.rows_for(meanings.layout)) < 0).sum() > MOST_CHANGED
            ):
                table = self._table = _Table.of(meanings)
                rows = meanings.layout.slots()
        is_known = rows[allowed] >= 0
        best = table.best_products(vector, rows[allowed][is_known], size)
        return np.union1d(meanings.layout.slots(best), allowed[~is_known])


@dataclass(frozen=True, eq=False)
class _Table:
    # Each has a row for each product, in order of id.
    products: Array
    checksums: Array
    vectors: Any

    @classmethod
    def of(cls, meanings: Meanings) -> _Table:
        import faiss

        sample, slots = meanings.summarised(meanings.sample), meanings.layout.slots()
        vectors = faiss.IndexScalarQuantizer(
            sample.shape[1], faiss.ScalarQuantizer.QT_8bit, faiss.METRIC_INNER_PRODUCT
        )
        vectors.sq.rangestat_arg = 0.2  # Other products reach a little beyond the sample's range.
        vectors.train(sample)
        for batch in batched(slots, BATCH):
            vectors.add(meanings.summarised(batch))
        return cls(meanings.layout.products, meanings.layout.checksums, vectors)

    def rows_for(self, layout: Layout) -> Array:
        """For each slot, its row, or -1 if the product is new or has changed."""
        rows = np.searchsorted(self.products, layout.products).clip(max=len(self.products) - 1)
        is_same = (self.products[rows] == layout.products) & (
            self.checksums[rows] == layout.checksums
        )
        return np.where(is_same, rows, -1)

    def best_products(self, vector: Array, rows: Array, size: int) -> Array:
        import faiss

        is_chosen = np.zeros(len(self.products), bool)
        is_chosen[rows] = True
        bits = np.packbits(is_chosen, bitorder="little")
        options = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(bits))
        [best] = self.vectors.search(vector[None], size, params=options)[1]
        return self.products[best[best >= 0]]
