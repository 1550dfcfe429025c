"""Puts a source's products and pictures into a catalogue. Only a sync removes anything."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, products
from mvweb.services.catalog.products import Details, Picture
from mvweb.services.imports.fetching import Fetcher
from mvweb.services.imports.import_report import Report
from mvweb.services.storage import garbage
from search.corpus import Progress
from search.errors import InputError
from search.parallel import batched
from search.sources.files import File, Stream
from search.sources.listing import Entry, Listing

BATCH = 128
MAX_KEY = 500


@dataclass
class Import:
    catalog: Catalog
    listing: Listing
    sync: bool = False
    is_dry_run: bool = False
    # Whether a sync may remove most of the catalogue.
    is_confirmed: bool = False

    def run(self, progress: Progress) -> Report:
        listing = self.listing
        self.report = Report(listing.kind, listing.is_grouped_by_name, left_out=[*listing.left_out])
        self.in_doubt, self.stated = set(listing.in_doubt), _details(listing.entries)
        # What others add while this runs is not for it to remove.
        views = catalogs.views_of(self.catalog)
        fields = ("pk", "product__key", "picture", "is_confirmed")
        before = list(views.values_list(*fields)) if self.sync else []
        self._check_drastic(before)

        pictures = self._add(progress)
        self.report.describe(pictures, self.stated)
        if self.sync and pictures:
            self._remove(before, pictures, progress)
        return self.report

    def _check_drastic(self, before: list[Any]) -> None:
        held = Counter(key for _, key, _, is_confirmed in before if not is_confirmed)
        listed = Counter(entry.product for entry in self.listing.entries if not entry.is_stray)
        lost = {key: count - listed[key] for key, count in held.items() if self._may_shrink(key)}
        gone, fewer = len(lost.keys() - listed.keys()), sum(max(n, 0) for n in lost.values())
        self.report.is_drastic = gone > len(held) / 2 or fewer > held.total() / 2
        if self.report.is_drastic and not (self.is_confirmed or self.is_dry_run):
            raise InputError(
                f"This sync would remove {gone} of {len(held)} products and {fewer} of "
                f"{held.total()} pictures, so nothing was changed. If that is meant, add --yes."
            )

    def _may_shrink(self, key: str) -> bool:
        return self.in_doubt.isdisjoint({key, ""})

    def _add(self, progress: Progress) -> list[Picture]:
        report, fetcher, pictures = self.report, Fetcher(self.is_dry_run), list[Picture]()
        write = products.plan if self.is_dry_run else products.record
        new_views: set[tuple[str, str]] = set()
        progress.stage("Reading pictures", len(self.listing.entries))
        for entries in batched(self.listing.entries, BATCH):
            with garbage.paused():
                usable = self._usable(entries, fetcher)
                changes = write(self.catalog, usable, self.stated, self.sync)
            pictures += usable
            report.new_products += [product.key for product in changes.new_products]
            report.changed_products += [product.key for product in changes.changed_products]
            new_views.update((view.product.key, view.picture) for view in changes.new_views)
            progress.advance(len(entries))
        for keys in (report.new_products, report.changed_products):
            keys[:] = dict.fromkeys(keys)  # A dry run meets them again in each batch.
        report.new_views = len(new_views)
        report.known_views = len({picture[:2] for picture in pictures}) - len(new_views)
        return pictures

    def _usable(self, entries: Sequence[Entry], fetcher: Fetcher) -> list[Picture]:
        usable, fitting = [], [entry for entry in entries if len(entry.product) <= MAX_KEY]
        self.report.left_out += [
            f"{entry.file.label}: its product's key has over {MAX_KEY} characters"
            for entry in entries
            if len(entry.product) > MAX_KEY
        ]
        for entry, outcome in zip(fitting, fetcher.digests(fitting), strict=True):
            if isinstance(outcome, str):
                usable.append(Picture(entry.product, outcome, entry.file.label))
            else:
                self.report.left_out.append(str(outcome))
                self.in_doubt.update(() if entry.is_stray else [entry.product])
        return usable

    def _remove(self, before: list[Any], pictures: list[Picture], progress: Progress) -> None:
        wanted, keys = {picture[:2] for picture in pictures}, {one.product for one in pictures}
        stale = {
            pk: key
            for pk, key, digest, is_confirmed in before
            if (key, digest) not in wanted and not (is_confirmed and key in keys)
        }
        doomed = {pk: key for pk, key in stale.items() if self._may_shrink(key)}
        if spared := len(stale) - len(doomed):
            self.report.remarks.append(
                f"Pictures kept because a row or a picture could not be read: {spared}"
            )
        self.report.removed_views = len(doomed)
        self.report.removed_products = sorted(set(doomed.values()) - keys)
        if not self.is_dry_run:
            progress.stage("Removing what the source no longer has", len(doomed))
            for some in batched(list(doomed), 500):
                views = catalogs.views_of(self.catalog).filter(pk__in=some)
                catalogs.remove_views(self.catalog, views)
                progress.advance(len(some))


def import_product(catalog: Catalog, key: str, uploads: Sequence[Any], details: Details) -> Report:
    if not (key and uploads):
        raise InputError("A product needs a key and at least one picture")
    name, category, attributes = details
    entries = [Entry(key, File(Stream(u), u.name), category, name, attributes) for u in uploads]
    report = Import(catalog, Listing(entries)).run(Progress())
    report.require_pictures()
    return report


def _details(entries: Sequence[Entry]) -> dict[str, Details]:
    """What the source says of each product. The first row that fills a field decides it."""
    details: dict[str, Details] = {}
    for entry in entries:
        said = Details(entry.name, entry.category, entry.attributes)
        details[entry.product] = details.get(entry.product, said).over(said)
    return details
