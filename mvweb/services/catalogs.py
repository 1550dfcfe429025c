"""Finding, creating and removing catalogues, products and views."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Count, F, OuterRef, QuerySet, Subquery

from mvweb.models import Catalog, Product, QueryPhoto, View
from mvweb.services import index_files, pictures, trained, uploads
from mvweb.services.errors import NotFoundError
from search.errors import InputError


def find(name: str) -> Catalog:
    catalog = Catalog.objects.filter(name=name).first()
    if catalog is None:
        known = ", ".join(Catalog.objects.values_list("name", flat=True)[:20]) or "none"
        raise NotFoundError(f"No catalogue is named {name!r} (there are: {known})")
    return catalog


def find_or_create(name: str) -> Catalog:
    name = name.strip()
    if not name.strip(".") or len(name) > 100 or "/" in name or not name.isprintable():
        raise InputError("A catalogue's name needs 1 to 100 characters, and no slash")
    return Catalog.objects.get_or_create(name=name)[0]


def with_counts() -> QuerySet[Any]:
    counted = Catalog.objects.annotate(product_count=Count("products")).order_by("name")
    return counted.prefetch_related("indexes")


def with_covers(products: QuerySet[Product]) -> QuerySet[Any]:
    """Each with `cover`, the picture of its first view."""
    first = View.objects.filter(product=OuterRef("pk")).order_by("pk").values("picture")[:1]
    return products.annotate(cover=Subquery(first))


def views_of(catalog: Catalog) -> QuerySet[View]:
    return View.objects.filter(product__catalog=catalog)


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
        removed = list(views.values_list("picture", flat=True))
        views.delete()
        catalog.products.filter(views=None).delete()
        Catalog.objects.filter(pk=catalog.pk).update(revision=F("revision") + 1)
    pictures.free(removed)


def delete(catalog: Catalog) -> None:
    for model in catalog.trained.all():
        trained.discard(model)
    with transaction.atomic():
        photos = QueryPhoto.objects.filter(query_list__catalog=catalog)
        used = [
            *views_of(catalog).values_list("picture", flat=True),
            *photos.values_list("picture", flat=True),
        ]
        Product.objects.filter(catalog=catalog).delete()
        Catalog.objects.filter(pk=catalog.pk).delete()
    pictures.free(used)
    uploads.delete_all(catalog)
    index_files.delete_all(catalog)
