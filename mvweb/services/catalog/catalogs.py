"""Finding, creating and removing catalogues, products and views."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
from django.db import connection, transaction
from django.db.models import F, OuterRef, QuerySet, Subquery

from mvweb.models import Catalog, FeedbackPhoto, Product, QueryPhoto, View
from mvweb.services.errors import NotFoundError
from mvweb.services.experiments import trained
from mvweb.services.imports import uploads
from mvweb.services.indexes import index_files
from mvweb.services.storage import garbage, pictures
from search.arrays import Array
from search.errors import InputError


def find(name: str) -> Catalog:
    catalog = Catalog.objects.filter(name=name).first()
    if catalog is None:
        known = ", ".join(Catalog.objects.values_list("name", flat=True)[:20]) or "none"
        raise NotFoundError(f"No catalogue is named {name!r} (there are: {known})")
    return catalog


@contextmanager
def receiving(name: str) -> Iterator[Catalog]:
    """The catalogue with this name. A new one stays only if the block gives it a view or a job."""
    name = name.strip()
    if not name.strip(".") or len(name) > 100 or "/" in name or not name.isprintable():
        raise InputError("A catalogue's name needs 1 to 100 characters, and no slash")
    catalog, is_new = Catalog.objects.get_or_create(name=name)
    try:
        yield catalog
    finally:
        if is_new:
            Catalog.objects.filter(pk=catalog.pk, view_count=0, jobs=None).delete()


def find_product(catalog: Catalog, key: str) -> Product:
    if product := catalog.products.filter(key=key).first():
        return product
    raise NotFoundError(f"{catalog.name} has no product {key!r}")


def count_change(catalog: Catalog, **steps: int) -> None:
    """Call it first in a transaction, too: on PostgreSQL, other writers then wait their turn."""
    changes = {name: F(name) + step for name, step in {"edits": 1, **steps}.items()}
    if not Catalog.objects.filter(pk=catalog.pk).update(**changes):
        raise NotFoundError(f"The catalogue {catalog.name} has been deleted")


def with_covers(products: QuerySet[Product]) -> QuerySet[Any]:
    """Each with `cover`, the picture of its first view."""
    first = View.objects.filter(product=OuterRef("pk")).order_by("pk").values("picture")[:1]
    return products.annotate(cover=Subquery(first))


def views_of(catalog: Catalog) -> QuerySet[View]:
    return View.objects.filter(product__catalog=catalog)


def view_ids(catalog: Catalog) -> Array:
    with connection.cursor() as cursor:  # It skips the ORM's work per row, on every change.
        cursor.execute(*views_of(catalog).order_by().values_list("pk").query.sql_with_params())
        return np.fromiter(chain.from_iterable(cursor.fetchall()), np.int64)


def require_views(catalog: Catalog) -> None:
    if not views_of(catalog).exists():
        raise InputError(f"The catalogue {catalog.name} is empty; import some products first")


def remove_products(catalog: Catalog, keys: Sequence[str]) -> None:
    """All of them, or none if one is unknown."""
    products = catalog.products.filter(key__in=keys)
    if unknown := sorted(set(keys) - set(products.values_list("key", flat=True))):
        raise NotFoundError(f"{catalog.name} has no product {unknown[0]!r}")
    remove_views(catalog, View.objects.filter(product__in=products))


def remove_views(catalog: Catalog, views: QuerySet[View]) -> None:
    """A product goes with its last view. No search returns either once this has returned."""
    with transaction.atomic():
        count_change(catalog, revision=1)
        removed = list(views.values_list("picture", "product"))
        views.delete()
        emptied = Product.objects.filter(pk__in={product for _, product in removed}, views=None)
        gone = emptied.delete()[1].get(Product._meta.label, 0)
        count_change(catalog, view_count=-len(removed), product_count=-gone)
        pictures.free(picture for picture, _ in removed)


def delete(catalog: Catalog) -> None:
    for model in catalog.trained.all():
        trained.discard(model)
    with transaction.atomic():
        count_change(catalog)
        users: list[QuerySet[Any]] = [
            views_of(catalog),
            QueryPhoto.objects.filter(query_list__catalog=catalog),
            FeedbackPhoto.objects.filter(feedback__catalog=catalog),
        ]
        pictures.free(one for rows in users for one in rows.values_list("picture", flat=True))
        garbage.discard([uploads.folder(catalog)])
        Catalog.objects.filter(pk=catalog.pk).delete()
    index_files.delete_all(catalog)
