from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.management.terminal import progress_bar, run_job
from mvweb.models import Catalog
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.imports.import_report import Report
from mvweb.services.imports.importing import Import
from search.sources.catalog import read_path
from search.sources.listing import Listing


class Command(MvwebCommand):
    help = "Import a folder, a zip archive, a manifest or a shop's export, and make it searchable"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("source", type=Path, metavar="SOURCE")
        add_catalog(parser)
        add("--sync", action="store_true", help="also remove what the source no longer has")
        add("--dry-run", action="store_true", help="show the difference, and change nothing")
        add("--yes", action="store_true", help="let a sync remove most of the catalogue")
        add(
            "--group",
            choices=["suffix", "file"],
            default="suffix",
            help="whether loose files such as shoe_1 and shoe_2 are one product, or one each",
        )

    def handle(self, *, source: Path, catalog: str, **options: Any) -> None:
        listing = read_path(source, options["group"])
        how = {"is_dry_run": options["dry_run"], "is_confirmed": options["yes"]}
        ingest(self, catalog, listing, sync=options["sync"], **how)


def ingest(command: MvwebCommand, name: str, listing: Listing, **options: bool) -> Catalog:
    """`options` are those of `Import`."""
    # The caller's paths are read here. The job that follows sees only stored pictures.
    with catalogs.receiving(name) as catalog, progress_bar() as bar:
        work = Import(catalog, listing, **options)
        report = work.run(bar)
    lines = [*(f"Left out: {cause}" for cause in report.left_out), *report.remarks]
    for line in (_difference(report) if work.is_dry_run else []) + lines:
        command.stdout.write(line)
    report.require_pictures()
    if report.is_grouped_by_name:
        command.note(f"Read as {report.kind}. See --group and --dry-run.")
    if not work.is_dry_run:
        run_job(jobs.create_index_update(catalog))
    command.stdout.write(f"{'Dry run. ' * work.is_dry_run}{report.summary}")
    return catalog


def _difference(report: Report) -> list[str]:
    marks = {"+": report.new_products, "~": report.changed_products, "-": report.removed_products}
    return [
        f"Read as {report.kind}. Products: {report.products}, such as:",
        *(f"  {key}: {', '.join(names)}" for key, names in report.examples),
        *(f"{mark} {key}" for mark, keys in marks.items() for key in keys),
        *["This removes most of the catalogue, and needs --yes."] * report.is_drastic,
    ]
