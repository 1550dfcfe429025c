import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.management.differences import difference_lines
from mvweb.management.terminal import progress_bar, run_index_update
from mvweb.models import Catalog, Change, Job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.imports.importing import Import, NoPicturesError, Proposal
from mvweb.services.imports.report import Report
from search.errors import InputError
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
        add(
            "--json", action="store_true", help="with --dry-run: each product as it would be stored"
        )
        add("--yes", action="store_true", help="let a sync go on although its source looks broken")
        add(
            "--group",
            choices=["suffix", "file"],
            default="suffix",
            help="whether loose files such as shoe_1 and shoe_2 are one product, or one each",
        )

    def handle(self, *, source: Path, catalog: str, dry_run: bool, **options: Any) -> None:
        if options["json"] and not dry_run:
            raise InputError("--json goes with --dry-run")
        listing = read_path(source, options["group"])
        work = prepare(catalog, listing, source.resolve().name, options["sync"])
        try:
            if dry_run:
                self._preview(work, options["json"])
            else:
                ingest(self, work, options["yes"])
        except NoPicturesError as error:
            for line in _causes(error.report):
                (self.note if options["json"] else self.stdout.write)(line)
            raise

    def _preview(self, work: Import, as_json: bool) -> None:
        with progress_bar() as bar:
            proposal = work.preview(bar)
        report = proposal.report
        if as_json:
            self._print_products(proposal)
        else:
            self.stdout.write(f"Read as {report.kind}. Products: {report.products}, such as:")
            for key, names in report.examples:
                self.stdout.write(f"  {key}: {', '.join(names)}")
            for line in difference_lines(proposal.plan.differences):
                self.stdout.write(line)
        warnings = [f"{sentence} That needs --yes." for sentence in report.warnings.values()]
        for line in (*_causes(report), *warnings, f"Dry run. {report.summary}"):
            (self.note if as_json else self.stdout.write)(line)
        _note_grouping(self, report)

    def _print_products(self, proposal: Proposal) -> None:
        plan = proposal.plan
        states = plan.before | {difference.key: difference.after for difference in plan.differences}
        for key in plan.listed:
            if key in states and states[key].exists:
                details, pictures = states[key]
                names = [picture.file_name for picture in pictures]
                product = {"product": key, **details._asdict(), "pictures": names}
                self.stdout.write(json.dumps(product))


def prepare(name: str, listing: Listing, label: str, is_sync: bool = False) -> Import:
    name = catalogs.checked_name(name)
    catalog = Catalog.objects.filter(name=name).first() or Catalog(name=name)
    return Import(catalog, listing, label, is_sync)


def ingest(command: MvwebCommand, work: Import, is_confirmed: bool = False) -> Catalog:
    """The caller's paths are read here. The job that follows sees only stored pictures."""
    queued: list[Job] = []

    def approve(proposal: Proposal) -> None:
        if proposal.report.warnings and not is_confirmed:
            reasons = " ".join(proposal.report.warnings.values())
            raise InputError(f"{reasons} Nothing was changed. If that is meant, add --yes.")

    def conclude(report: Report, change: Change | None) -> None:
        queued.append(jobs.create_index_update(work.catalog))

    with progress_bar() as bar:
        report = work.run(bar, approve, conclude)
    for line in _causes(report):
        command.stdout.write(line)
    _note_grouping(command, report)
    run_index_update(queued[0])
    command.stdout.write(report.summary)
    return work.catalog


def _causes(report: Report) -> list[str]:
    return [*(f"Left out: {cause}" for cause in report.left_out), *report.remarks]


def _note_grouping(command: MvwebCommand, report: Report) -> None:
    if report.is_grouped_by_name:
        command.note(f"Read as {report.kind}. See --group and --dry-run.")
