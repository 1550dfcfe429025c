from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from search.arrays import Array, bounds_of, ranges, take_rows
from search.corpus import Name, View
from search.records import Record


@dataclass(frozen=True, eq=False)
class Members(Record):
    """The views that one segment of an index holds. Each array has a row for each view."""

    views: Array
    products: Array
    # The 32 bytes of each picture's digest.
    pictures: Array
    name_tags: Array
    is_confirmed: Array

    @classmethod
    def of(cls, views: Sequence[View]) -> "Members":
        digests = bytes.fromhex("".join(view.picture for view in views))
        return cls(
            views=np.array([view.id for view in views], np.int64),
            products=np.array([view.product for view in views], np.int64),
            pictures=np.frombuffer(digests, np.uint8).reshape(len(views), -1),
            name_tags=np.array([view.name.tag for view in views], np.uint32),
            is_confirmed=np.array([view.is_confirmed for view in views], bool),
        )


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
        segments: Sequence[Members],
        live: Array | None = None,
        live_products: Array | None = None,
    ) -> None:
        self._segments = segments
        views = np.concatenate([segment.views for segment in segments])
        products = np.concatenate([segment.products for segment in segments])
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

    def take(self, parts: Sequence[Array], entries: Array) -> Array:
        """These entries' rows of an array, of which each segment holds a part."""
        return take_rows(parts, self.rows[entries])

    def picture(self, entry: int) -> str:
        return self._digests[entry].tobytes().hex()

    def twins(self, entry: int) -> Array:
        """An entry of each product that this view cannot tell from its own, which is among them.

        Those have the same picture, or the same pictures apart from confirmed photos.
        """
        sharing = np.flatnonzero(self._picture_tags == self._picture_tags[entry])
        alike = np.flatnonzero(self._product_tags == self._product_tags[self.slot_of_view[entry]])
        if len(alike) == 1:
            return sharing
        others = np.setdiff1d(alike, self.slot_of_view[sharing])
        return np.sort(np.append(sharing, self.bounds[others]))

    def twins_of_product(self, product: int) -> Array:
        """The slots of the products that any of its views cannot tell from it, and its own."""
        entries, _ = self.select(self.slots(np.array([product])))
        return self.slot_of_view[np.concatenate([self.twins(entry) for entry in entries])]

    def renamed(self, names: Mapping[int, Name]) -> Array:
        """The newest view of each product that was described under another name than this."""
        newest = self.bounds[1:] - 1
        described = self.take([segment.name_tags for segment in self._segments], newest)
        current = [names.get(product, Name()).tag for product in self.products.tolist()]
        return self.views[newest[described != np.array(current)]]

    @cached_property
    def _digests(self) -> Array:
        return np.concatenate([segment.pictures for segment in self._segments])[self.rows]

    @cached_property
    def _picture_tags(self) -> Array:
        """A digest's first eight bytes tell pictures apart, and compare as one number."""
        return self._digests.view(np.uint64)[:, 0].copy()

    @cached_property
    def _product_tags(self) -> Array:
        """For each slot, a checksum of its pictures. Confirmed ones count only if they are all."""
        parts, entries = (
            [segment.is_confirmed for segment in self._segments],
            np.arange(len(self.rows)),
        )
        of_all = np.add.reduceat(self._picture_tags, self.bounds[:-1])
        of_own = np.add.reduceat(self._picture_tags * ~self.take(parts, entries), self.bounds[:-1])
        return np.where(of_own, of_own, of_all)
