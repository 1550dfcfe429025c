from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.management.terminal import progress_bar, run_job
from mvweb.models import Catalog
from mvweb.services import catalogs, importing, jobs
from search.sources.catalog import read_path
from search.sources.listing import Listing


class Command(MvwebCommand):
    help = "Import a folder, a zip archive or a manifest, and make it searchable"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", type=Path, metavar="SOURCE")
        add_catalog(parser)

    def handle(self, *, source: Path, catalog: str, **_: Any) -> None:
        ingest(self, catalog, read_path(source))


def ingest(command: MvwebCommand, name: str, listing: Listing) -> Catalog:
    is_new = not Catalog.objects.filter(name=name.strip()).exists()
    catalog = catalogs.find_or_create(name)
    # The caller's paths are read here. The job that follows sees only stored pictures.
    with progress_bar() as bar:
        report = importing.import_listing(catalog, listing, bar)
    for cause in report.left_out:
        command.stdout.write(f"Left out: {cause}")
    if is_new and not report.new_views:
        Catalog.objects.filter(pk=catalog.pk, products=None, jobs=None).delete()
    report.require_pictures()
    run_job(jobs.create_index_update(catalog))
    command.stdout.write(report.summary)
    return catalog
