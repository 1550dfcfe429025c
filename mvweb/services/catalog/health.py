"""A catalogue's health check: a job that looks for faults, and those of its findings that stand."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count

from mvweb.models import Catalog, Job
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.catalog.offers import parent_of
from mvweb.services.imports.shared_pictures import PLACEHOLDER_CATEGORIES, names_a_placeholder
from mvweb.services.indexes import open_indexes
from search.corpus import Progress
from search.methods import DEFAULT_METHOD

MOST_PLACEHOLDERS = 50


class Finding(NamedTuple):
    kind: str
    keys: list[str]
    picture: str = ""

    @property
    def name(self) -> str:
        return repr((self.kind, self.picture or sorted(self.keys)))


class Standing(NamedTuple):
    finding: Finding
    # Each with its `cover`.
    products: list[Any]


def start(catalog: Catalog) -> Job:
    catalogs.require_views(catalog)
    with transaction.atomic():
        active = catalog.jobs.filter(kind="health", state__in=ACTIVE).first()
        return active or jobs.send(jobs.create("health", f"Check {catalog.name}", catalog))


def examine(catalog: Catalog, progress: Progress) -> list[Finding]:
    from search import health  # Only a worker needs its imports.

    index = open_indexes.active_index(catalog, DEFAULT_METHOD)
    found = health.examine(index, progress)
    pairs = [*found.duplicates, *found.look_alikes, *(one[1:] for one in found.misfiled)]
    products = catalog.products.in_bulk({product for pair in pairs for product in pair})

    def findings(kind: str, pairs: list[tuple[int, int]]) -> Iterator[Finding]:
        for pair in pairs:
            both = [products[pk] for pk in pair if pk in products]
            if len({parent_of(product) for product in both}) == 2:  # Else they are variants.
                yield Finding(kind, [product.key for product in both])

    distinct = [pair for pair in found.duplicates if index.register.barcodes_differ(*pair)]
    return [
        *findings("duplicate", [pair for pair in found.duplicates if pair not in distinct]),
        *(
            Finding("misfiled", [products[own].key, products[shown].key], picture)
            for picture, own, shown in found.misfiled
            if {own, shown} <= products.keys()
        ),
        *_placeholders(catalog),
        *findings("look-alike", [*distinct, *found.look_alikes][: health.MOST_LOOK_ALIKES]),
    ]


def standing(job: Job) -> list[Standing]:
    """Its findings, less those that have been mended or dismissed."""
    catalog, dismissed = job.catalog, set(job.catalog.dismissed)
    findings = [Finding(*fields) for fields in job.result.get("findings", [])]
    findings = [finding for finding in findings if finding.name not in dismissed]
    views = catalogs.views_of(catalog).filter(picture__in={one.picture for one in findings})
    holders = set(views.values_list("picture", "product__key"))
    products = catalogs.covers(catalog, (key for one in findings for key in one.keys))
    return [
        Standing(finding, [products[key] for key in finding.keys if key in products])
        for finding in findings
        if _stands(finding, holders, products)
    ]


def dismiss(catalog: Catalog, name: str) -> None:
    with transaction.atomic():
        row = Catalog.objects.select_for_update().filter(pk=catalog.pk)
        for names in row.values_list("dismissed", flat=True):
            row.update(dismissed=sorted({*names, name}))


def holders_of(catalog: Catalog, picture: str) -> list[str]:
    views = catalogs.views_of(catalog).filter(picture=picture)
    return list(views.values_list("product__key", flat=True))


def _stands(finding: Finding, holders: set[tuple[str, str]], products: dict[str, Any]) -> bool:
    if finding.kind == "placeholder":
        return any((finding.picture, key) in holders for key in finding.keys)
    has_picture = not finding.picture or (finding.picture, finding.keys[0]) in holders
    return has_picture and products.keys() >= {*finding.keys}


def _placeholders(catalog: Catalog) -> Iterator[Finding]:
    views = catalogs.views_of(catalog).order_by()
    spread = views.values("picture").annotate(kinds=Count("product__category", distinct=True))
    pictures = set(
        spread.filter(kinds__gte=PLACEHOLDER_CATEGORIES).values_list("picture", flat=True)
    )
    names = views.values_list("picture", "file_name").iterator()
    pictures |= {picture for picture, name in names if names_a_placeholder(name)}
    for picture in sorted(pictures)[:MOST_PLACEHOLDERS]:
        yield Finding("placeholder", holders_of(catalog, picture)[:5], picture)
