"""The one way that products change: whole or not at all, and with a record that can undo it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, Max

from mvweb.models import Catalog, Change, ChangedProduct, Facet, KeptPicture, Product, View
from mvweb.services.catalog import facets, journal
from mvweb.services.catalog.contents import MAX_LOOKED_UP, VIEW_COLUMNS
from mvweb.services.catalog.differences import Difference, Totals
from mvweb.services.errors import NotFoundError
from mvweb.services.storage import bulk
from mvweb.services.storage.locks import lock

DETAIL_COLUMNS = ("name", "category", "attributes", "words")


@contextmanager
def alone(catalog: Catalog) -> Iterator[None]:
    """Hold this from reading products until their change is written. Searches do not wait for it.

    It is taken before any transaction, since its holder may be waiting for the database.
    """
    with lock(f"catalog-{catalog.uid.hex}"):
        yield


class Write:
    """Differences made ready as rows, so that the transaction that applies them is short."""

    def __init__(
        self, catalog: Catalog, kind: Change.Kind, title: str, differences: Sequence[Difference]
    ) -> None:
        self._catalog, self._differences = catalog, differences
        self._totals = Totals.of(differences)
        self._change = Change(
            catalog=catalog, kind=kind, title=title, totals=self._totals._asdict()
        )
        self._ids = _ids_of(catalog, [one.key for one in differences if not one.is_new])

        described = {
            difference.key: difference.after.details
            for difference in differences
            if difference.is_new
            or (difference.is_changed and difference.after.details != difference.before.details)
        }
        self._details = {
            key: (name, category, json.dumps(attributes), facets.words_of(key, *described[key]))
            for key, (name, category, attributes) in described.items()
        }
        self._facets = {
            key: facets.rows_of(key, details.category, details.attributes)
            for key, details in described.items()
        }
        # Adding by hand takes nothing away, and would crowd the imports out of the history.
        is_recorded = kind != Change.Kind.EDIT or not all(
            one.only_adds_pictures for one in differences
        )
        self._history = [difference.to_json() for difference in differences] if is_recorded else []

    def apply(self) -> Change | None:
        """Its entry in the history, if it has one. The caller holds `alone`."""
        if not self._differences:
            return None
        with transaction.atomic():
            self._count()
            self._delete_rows()
            self._write_products()
            self._write_views()
            journal.record(self._catalog, [self._ids[one.key] for one in self._differences])
            return self._record() if self._history else None

    def _count(self) -> None:
        totals = self._totals
        removed_views = totals.removed_pictures + totals.removed_confirmed_photos
        if not Catalog.objects.filter(pk=self._catalog.pk).update(
            edits=F("edits") + 1,
            product_count=F("product_count") + totals.new_products - totals.removed_products,
            view_count=F("view_count") + totals.new_pictures - removed_views,
        ):
            raise NotFoundError(f"The catalogue {self._catalog.name} has been deleted")

    def _delete_rows(self) -> None:
        ids, differences = self._ids, self._differences
        views = [
            (ids[one.key], view.digest) for one in differences for view in one.removed_pictures
        ]
        removed = [(ids[one.key],) for one in differences if one.is_removed]
        described_again = [(ids[key],) for key in self._details if key in ids]
        bulk.delete(View, ["product_id", "picture"], views)
        bulk.delete(Facet, ["product_id"], removed + described_again)
        bulk.delete(Product, ["id"], removed)

    def _write_products(self) -> None:
        catalog_id, ids, details = self._catalog.pk, self._ids, self._details
        changed = [(*values, ids[key]) for key, values in details.items() if key in ids]
        new = [(catalog_id, key, *values) for key, values in details.items() if key not in ids]
        bulk.update(Product, DETAIL_COLUMNS, changed)
        last_id = Product.objects.aggregate(last=Max("pk"))["last"] or 0
        bulk.insert(Product, ["catalog_id", "key", *DETAIL_COLUMNS], new)
        inserted = Product.objects.filter(pk__gt=last_id).values_list("catalog", "key", "pk")
        ids.update((key, pk) for owner, key, pk in inserted if owner == catalog_id)
        bulk.insert(
            Facet,
            ["catalog_id", "product_id", "name", "value", "label", "number"],
            ((catalog_id, ids[key], *row) for key, rows in self._facets.items() for row in rows),
        )

    def _write_views(self) -> None:
        for difference in self._differences:
            if moved := difference.is_changed and difference.moved_pictures:
                views = View.objects.filter(product=self._ids[difference.key])
                ids = dict(views.values_list("picture", "pk"))
                bulk.update(View, ["place"], [(one.place, ids[one.digest]) for one in moved])
        bulk.insert(
            View,
            ["product_id", *VIEW_COLUMNS],
            (
                (self._ids[difference.key], *picture)
                for difference in self._differences
                for picture in difference.added_pictures
            ),
        )

    def _record(self) -> Change:
        change = self._change
        change.save()
        rows = ((change.pk, *row) for row in self._history)
        bulk.insert(ChangedProduct, ["change_id", "key", "before", "after"], rows)
        removed = {picture.digest for one in self._differences for picture in one.removed_pictures}
        kept = ((change.pk, digest) for digest in sorted(removed))
        bulk.insert(KeptPicture, ["change_id", "picture"], kept)
        return change


def _ids_of(catalog: Catalog, keys: Sequence[str]) -> dict[str, int]:
    products = catalog.products.all()
    if len(keys) <= MAX_LOOKED_UP:
        products = products.filter(key__in=keys)
    return dict(products.values_list("key", "pk"))
