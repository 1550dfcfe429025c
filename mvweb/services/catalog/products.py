"""Writes products and their views, with the counts and facets that follow from them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from django.db import transaction

from mvweb.models import Catalog, Product, View
from mvweb.services.catalog import facets
from mvweb.services.catalog.catalogs import count_change, find_product


class Details(NamedTuple):
    name: str
    category: str
    attributes: dict[str, str]

    @classmethod
    def of(cls, product: Product) -> "Details":
        return cls(product.name, product.category, product.attributes)

    def over(self, other: "Details") -> "Details":
        """With the other's fields where these are empty."""
        attributes = other.attributes | self.attributes
        return Details(self.name or other.name, self.category or other.category, attributes)


class Picture(NamedTuple):
    product: str
    digest: str
    file_name: str


class Changes(NamedTuple):
    new_products: list[Product]
    changed_products: list[Product]
    new_views: list[View]


def plan(
    catalog: Catalog, pictures: Sequence[Picture], stated: Mapping[str, Details], replace: bool
) -> Changes:
    """What recording these pictures would change. Without `replace`, no field is emptied."""
    keys, changes = list(dict.fromkeys(one.product for one in pictures)), Changes([], [], [])
    products = {product.key: product for product in catalog.products.filter(key__in=keys)}
    same = View.objects.filter(
        product__in=list(products.values()), picture__in=[one.digest for one in pictures]
    )
    known = set(same.values_list("product__key", "picture"))
    for key in keys:
        product = products.setdefault(key, Product(catalog=catalog, key=key))
        before = Details.of(product)
        after = stated[key] if replace else stated[key].over(before)
        if product.pk is None or after != before:
            product.name, product.category, product.attributes = after
            (changes.changed_products if product.pk else changes.new_products).append(product)
    for key, digest, file_name in pictures:
        if (key, digest) not in known:
            known.add((key, digest))
            changes.new_views.append(
                View(product=products[key], picture=digest, file_name=file_name)
            )
    return changes


@transaction.atomic
def record(
    catalog: Catalog,
    pictures: Sequence[Picture],
    stated: Mapping[str, Details],
    replace: bool = False,
) -> Changes:
    count_change(catalog)
    changes = plan(catalog, pictures, stated, replace)
    _save(changes.new_products, changes.changed_products)
    View.objects.bulk_create(changes.new_views)
    added = {"product_count": len(changes.new_products), "view_count": len(changes.new_views)}
    count_change(catalog, **added)
    return changes


@transaction.atomic
def update(catalog: Catalog, key: str, fields: Mapping[str, object]) -> Product:
    count_change(catalog)
    product = find_product(catalog, key)
    for name in fields.keys() & Details._fields:
        setattr(product, name, fields[name])
    _save([], [product])
    return product


def _save(new: list[Product], changed: Iterable[Product]) -> None:
    written = [*new, *changed]
    for product in written:
        product.words = facets.words_of(product)
    Product.objects.bulk_create(new)
    Product.objects.bulk_update(changed, [*Details._fields, "words"])
    facets.rewrite(written)
