"""Finding catalogues, products and views."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from mvweb.models import Catalog, Product, View
from mvweb.services.errors import NotFoundError
from search.errors import InputError

MAX_NAME = 100


def find(name: str) -> Catalog:
    catalog = Catalog.objects.filter(name=name).first()
    if catalog is None:
        known = ", ".join(Catalog.objects.values_list("name", flat=True)[:20]) or "none"
        raise NotFoundError(f"No catalogue is named {name!r} (there are: {known})")
    return catalog


def checked_name(name: str) -> str:
    name = name.strip()
    if not name.strip(".") or len(name) > MAX_NAME or "/" in name or not name.isprintable():
        raise InputError(f"A catalogue's name needs 1 to {MAX_NAME} characters, and no slash")
    return name


def find_product(catalog: Catalog, key: str) -> Product:
    if product := catalog.products.filter(key=key).first():
        return product
    raise no_product(catalog, key)


def no_product(catalog: Catalog, key: str) -> NotFoundError:
    return NotFoundError(f"{catalog.name} has no product {key!r}")


def with_covers(products: QuerySet[Product]) -> QuerySet[Any]:
    """Each with `cover`, the picture of its first view."""
    first = View.objects.filter(product=OuterRef("pk")).values("picture")[:1]
    return products.annotate(cover=Subquery(first))


def covers(catalog: Catalog, keys: Iterable[str]) -> dict[str, Any]:
    """Those of these products that exist, by key, each with its `cover`."""
    return {
        product.key: product for product in with_covers(catalog.products.filter(key__in={*keys}))
    }


def views_of(catalog: Catalog) -> QuerySet[View]:
    return View.objects.filter(product__catalog=catalog).order_by("pk")


def count_among(catalog: Catalog, few: QuerySet[View]) -> int:
    """How many of these views are the catalogue's. A join might walk through all that it has."""
    return few.filter(Exists(catalog.products.filter(pk=OuterRef("product")))).count()


def require_views(catalog: Catalog) -> None:
    if not views_of(catalog).exists():
        raise InputError(f"The catalogue {catalog.name} is empty; import some products first")
