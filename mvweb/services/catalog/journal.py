"""Keeps what a process has read from a catalogue up to date, by reading only what has changed."""

import threading
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np
from cachetools import LRUCache
from django.db.models import QuerySet

from mvweb.models import Catalog, Facet, Product, View
from search.arrays import Array

# After more edits than this, or more changed products, all products are read again.
KEPT_EDITS = 1000
MOST_CHANGED = 2000


def record(catalog: Catalog, products: Collection[int]) -> None:
    """Call it in the transaction that has raised the catalogue's `edits`."""
    number = _edits(catalog)
    catalog.journal.filter(number__lte=number - KEPT_EDITS).delete()
    if len(products) <= MOST_CHANGED:
        catalog.journal.create(number=number, products=list(products))


class Scope(NamedTuple):
    """The products to be read: those with these ids, or with None all of the catalogue's."""

    catalog: Catalog
    ids: list[int] | None = None

    @property
    def products(self) -> QuerySet[Product]:
        # With the catalogue named too, SQLite might walk through all of it.
        if self.ids is not None:
            return Product.objects.filter(pk__in=self.ids)
        return self.catalog.products.all()

    @property
    def views(self) -> QuerySet[View]:
        return View.objects.filter(product__in=self.products)

    @property
    def facets(self) -> QuerySet[Facet]:
        if self.ids is not None:
            return Facet.objects.filter(product__in=self.ids)
        return self.catalog.facets.all()


class Amendable(Protocol):
    def amended(self, changed: Array, fresh: Self) -> Self:
        """With the products that have these ids as `fresh` has them, or gone if it lacks them."""


@dataclass
class _Readings[Value: Amendable]:
    """Each value goes with the catalogue's `edits` from just before it was read."""

    whole: tuple[int, Value] | None = None
    latest: tuple[int, Value] | None = None
    guard: threading.Lock = field(default_factory=threading.Lock)


class Followed[Value: Amendable]:
    """Decorates a function that reads a `Scope`. It then takes a catalogue, and is kept current."""

    def __init__(self, read: Callable[..., Value]) -> None:
        self._read, self._guard = read, threading.Lock()
        self._readings: LRUCache[Hashable, _Readings[Value]] = LRUCache(16)

    def __call__(self, catalog: Catalog, *arguments: Hashable) -> Value:
        with self._guard:
            readings = self._readings.setdefault((catalog.uid, arguments), _Readings())
        with readings.guard:
            edits = _edits(catalog)
            if readings.latest and readings.latest[0] == edits:
                return readings.latest[1]
            changed = _changed(catalog, readings.whole[0], edits) if readings.whole else None
            if readings.whole and changed is not None:
                fresh = self._read(Scope(catalog, changed), *arguments)
                value = readings.whole[1].amended(np.array(changed, np.int64), fresh)
            else:
                value = self._read(Scope(catalog), *arguments)
                readings.whole = edits, value
            readings.latest = edits, value
            return value


def _edits(catalog: Catalog) -> int:
    row = Catalog.with_deleted.filter(pk=catalog.pk)
    return row.values_list("edits", flat=True).first() or 0


def _changed(catalog: Catalog, after: int, through: int) -> list[int] | None:
    """The products that these edits touched. None if that is not known, or if they are many."""
    edits = catalog.journal.filter(number__gt=after, number__lte=through)
    changed, seen = set[int](), 0
    for products in edits.values_list("products", flat=True):
        changed.update(products)
        seen += 1
        if len(changed) > MOST_CHANGED:
            return None
    return sorted(changed) if seen == through - after else None
