from collections.abc import Sequence

import numpy as np

from search.arrays import Array, Arrays, bounds_of, ranges


class Layout:
    """Which rows of an index's segments belong to which product.

    A product's *slot* is its position in `products`. Its views are the entries
    `bounds[slot]:bounds[slot + 1]` of `rows` and `views`, oldest first. Of a view that has
    been described again, the later row counts.

    Only `live` views count. But one of the `live_products` whose indexed views have all been
    replaced keeps those, so that it can be found until its new ones are indexed.
    """

    def __init__(
        self,
        segments: Sequence[Arrays],
        live: Array | None = None,
        live_products: Array | None = None,
    ) -> None:
        views = np.concatenate([segment["views"] for segment in segments])
        products = np.concatenate([segment["products"] for segment in segments])
        rows = np.lexsort((views, products))
        rows = rows[np.diff(views[rows], append=-1) != 0]
        is_kept = np.ones(len(rows), bool) if live is None else np.isin(views[rows], live)
        if live_products is not None:
            is_kept |= np.isin(products[rows], np.setdiff1d(live_products, products[rows[is_kept]]))
        self.rows = rows[is_kept]
        self.views = views[self.rows]
        self.products, sizes = np.unique(products[self.rows], return_counts=True)
        self.bounds = bounds_of(sizes)
        self.slot_of_view = np.repeat(np.arange(len(sizes)), sizes)

    def __len__(self) -> int:
        return len(self.products)

    def slots(self, among: Array | None = None) -> Array:
        if among is None:
            return np.arange(len(self))
        return np.flatnonzero(np.isin(self.products, among))

    def select(self, slots: Array) -> tuple[Array, Array]:
        """The entries of these products' views, and each product's bounds among them."""
        starts, stops = self.bounds[slots], self.bounds[slots + 1]
        return ranges(starts, stops), bounds_of(stops - starts)
