from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from search.arrays import Array, bounds_of, is_among, positions_in, ranges, take_rows, unit
from search.corpus import View
from search.fusion import Fusion, fuse_early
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
    def of(cls, views: Sequence[View]) -> Members:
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
        # The rows are nearly in this order already, which makes a stable sort of one key quick.
        rows = np.argsort(products * (views.max() + 1) + views, kind="stable")
        rows = rows[np.diff(views[rows], append=-1) != 0]
        if live is not None:
            rows = rows[_is_kept(views[rows], products[rows], live, live_products)]
        self.rows, self.views, owners = rows, views[rows], products[rows]
        self.bounds = np.append(np.flatnonzero(np.diff(owners, prepend=-1)), len(rows))
        self.products = owners[self.bounds[:-1]]
        self.slot_of_view = np.repeat(np.arange(len(self.products)), np.diff(self.bounds))

    def __len__(self) -> int:
        return len(self.products)

    def slots(self, among: Array | None = None) -> Array:
        if among is None:
            return np.arange(len(self))
        return positions_in(self.products, among)

    def entries(self, views: Array) -> Array:
        """The entries of the views that have these ids."""
        by_id, ascending_ids = self._views_by_id
        return by_id[positions_in(ascending_ids, views)]

    def select(self, slots: Array) -> tuple[Array, Array]:
        """The entries of these products' views, and each product's bounds among them."""
        starts, stops = self.bounds[slots], self.bounds[slots + 1]
        return ranges(starts, stops), bounds_of(stops - starts)

    def take(self, parts: Sequence[Array], entries: Array) -> Array:
        """These entries' rows of an array, of which each segment holds a part."""
        return take_rows(parts, self.rows[entries])

    def means(self, parts: Sequence[Array], slots: Array) -> Array:
        """For each of these products, the mean of its views' vectors, at unit length."""
        entries, bounds = self.select(slots)
        views = self.take(parts, entries).astype(np.float32, copy=False)
        return unit(fuse_early(views, bounds, Fusion.EF_AVG))

    def column(self, parts: Sequence[Array]) -> Array:
        """All entries' rows of an array that has one number for each."""
        return np.concatenate(parts)[self.rows]

    def picture(self, entry: int) -> str:
        digests = [segment.pictures for segment in self._segments]
        return self.take(digests, np.array([entry])).tobytes().hex()

    def twins(self, entry: int) -> Array:
        """An entry of each product that this view cannot tell from its own, which is among them.

        Those have the same picture, or the same pictures apart from confirmed photos.
        """
        sharing = self._picture_tags.equal_to(entry)
        alike = self._product_tags.equal_to(self.slot_of_view[entry])
        if len(alike) == 1:
            return sharing
        others = alike[~is_among(alike, self.slot_of_view[sharing])]
        return np.sort(np.append(sharing, self.bounds[others]))

    def twins_of_product(self, product: int) -> Array:
        """The slots of the products that any of its views cannot tell from it, and its own."""
        entries, _ = self.select(self.slots(np.array([product])))
        return self.slot_of_view[np.concatenate([self.twins(entry) for entry in entries])]

    def renamed(self, products: Array, name_tags: Array) -> Array:
        """The newest view of each of these products that was described under another name."""
        is_indexed = is_among(products, self.products)
        slots = np.searchsorted(self.products, products[is_indexed])
        is_renamed = self.name_tags[slots] != name_tags[is_indexed]
        newest_entries = self.bounds[slots[is_renamed] + 1] - 1
        return self.views[newest_entries]

    @cached_property
    def name_tags(self) -> Array:
        """For each slot, that of its newest view, which alone is described again after a rename."""
        return self.column([segment.name_tags for segment in self._segments])[self.bounds[1:] - 1]

    @cached_property
    def checksums(self) -> Array:
        """For each slot, a number that changes with its pictures and its name."""
        return self._picture_checksums + self.name_tags

    @cached_property
    def _picture_checksums(self) -> Array:
        """For each slot, the sum of its pictures' tags."""
        return np.add.reduceat(self._picture_tags.tags, self.bounds[:-1])

    @cached_property
    def _views_by_id(self) -> tuple[Array, Array]:
        by_id = np.argsort(self.views, kind="stable")
        return by_id, self.views[by_id]

    @cached_property
    def _picture_tags(self) -> _Tags:
        """A digest's first eight bytes tell pictures apart, and compare as one number."""
        digests = (segment.pictures.view(np.uint64) for segment in self._segments)
        return _Tags(self.column([numbers[:, 0] for numbers in digests]))

    @cached_property
    def _product_tags(self) -> _Tags:
        """For each slot, a checksum of its pictures. Confirmed ones count only if they are all."""
        is_confirmed = self.column([segment.is_confirmed for segment in self._segments])
        of_own = np.add.reduceat(self._picture_tags.tags * ~is_confirmed, self.bounds[:-1])
        return _Tags(np.where(of_own, of_own, self._picture_checksums))


class _Tags:
    """Finds the positions that have the same number, without a pass over all of them."""

    def __init__(self, tags: Array) -> None:
        self.tags, self._ascending = tags, np.sort(tags)

    def equal_to(self, position: int) -> Array:
        start = np.searchsorted(self._ascending, self.tags[position], side="left")
        stop = np.searchsorted(self._ascending, self.tags[position], side="right")
        return np.array([position]) if stop - start == 1 else np.sort(self._order[start:stop])

    @cached_property
    def _order(self) -> Array:
        """It takes several times as long as sorting, and only twins need it."""
        return np.argsort(self.tags)


def _is_kept(views: Array, products: Array, live: Array, live_products: Array | None) -> Array:
    is_kept = is_among(views, live)
    if live_products is not None and len(bereft := products[~is_kept]):
        is_kept[~is_kept] = is_among(bereft, live_products) & ~is_among(bereft, products[is_kept])
    return is_kept
