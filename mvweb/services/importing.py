"""Puts a source's products and pictures into a catalogue. Importing never removes anything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from mvweb.models import Catalog, Product, View
from mvweb.services import pictures
from mvweb.services.catalogs import views_of
from search.corpus import Progress
from search.errors import InputError
from search.parallel import batched, on_all_cores
from search.sources.files import File, Stream
from search.sources.listing import Entry, Listing

BATCH = 64


@dataclass
class Report:
    new_products: int = 0
    new_views: int = 0
    known_views: int = 0
    left_out: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return (
            f"New products: {self.new_products}. New pictures: {self.new_views}. "
            f"Already there: {self.known_views}. Left out: {len(self.left_out)}."
        )

    def require_pictures(self) -> None:
        if not self.new_views + self.known_views:
            example = f" ({self.left_out[0]})" if self.left_out else ""
            raise InputError(f"The source has no usable pictures{example}")


def import_listing(catalog: Catalog, listing: Listing, progress: Progress) -> Report:
    report = Report(left_out=list(listing.left_out))
    details = _details(listing.entries)
    progress.stage("Reading pictures", len(listing.entries))
    for entries in batched(listing.entries, BATCH):
        with pictures.in_use():
            kept = []
            for entry, outcome in zip(entries, on_all_cores(_keep, entries), strict=True):
                if isinstance(outcome, InputError):
                    report.left_out.append(str(outcome))
                else:
                    kept.append((entry, outcome))
            _record(catalog, kept, details, report)
        progress.advance(len(entries))
    return report


def import_product(
    catalog: Catalog, key: str, uploads: Sequence[Any], name: str = "", category: str = ""
) -> Report:
    if not (key and uploads):
        raise InputError("A product needs a key and at least one picture")
    entries = [Entry(key, File(Stream(one), one.name), category, name) for one in uploads]
    report = import_listing(catalog, Listing(entries), Progress())
    report.require_pictures()
    return report


def _keep(entry: Entry) -> str | InputError:
    try:
        return pictures.keep(entry.file.read())
    except InputError as error:
        return error


def _details(entries: Sequence[Entry]) -> dict[str, Product]:
    """What the source says of each product. The first row that fills a field decides it."""
    details: dict[str, Product] = {}
    for entry in entries:
        if entry.product not in details:
            details[entry.product] = Product(key=entry.product)
        product = details[entry.product]
        product.name = product.name or entry.name
        product.category = product.category or entry.category
        product.attributes = entry.attributes | product.attributes
    return details


@transaction.atomic
def _record(
    catalog: Catalog, kept: list[tuple[Entry, str]], details: dict[str, Product], report: Report
) -> None:
    keys = list(dict.fromkeys(entry.product for entry, _ in kept))
    products = {product.key: product for product in catalog.products.filter(key__in=keys)}
    for key in keys:
        stated, product = details[key], products.setdefault(key, Product(catalog=catalog, key=key))
        before = (product.name, product.category, product.attributes)
        product.name = stated.name or product.name
        product.category = stated.category or product.category
        product.attributes = product.attributes | stated.attributes
        report.new_products += product.pk is None
        if product.pk is None or before != (product.name, product.category, product.attributes):
            product.save()

    same_pictures = views_of(catalog).filter(picture__in=[picture for _, picture in kept])
    known = set(same_pictures.values_list("product__key", "picture"))
    new = {
        (entry.product, picture): View(
            product=products[entry.product], picture=picture, file_name=entry.file.label
        )
        for entry, picture in kept
        if (entry.product, picture) not in known
    }
    View.objects.bulk_create(new.values())
    report.new_views += len(new)
    report.known_views += len(kept) - len(new)
