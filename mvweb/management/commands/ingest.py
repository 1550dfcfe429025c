import gc
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog, add_pairs
from mvweb.management.differences import difference_lines
from mvweb.management.terminal import progress_bar, run_index_update
from mvweb.management.understanding import column_lines, guess_lines
from mvweb.models import Catalog, Change, Job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.catalog.contents import NOTHING
from mvweb.services.imports import feeds, remembered
from mvweb.services.imports.importing import Import, NoPicturesError, Proposal
from mvweb.services.imports.planning import Plan
from mvweb.services.imports.report import Report
from search.errors import InputError
from search.sources.catalog import read_path
from search.sources.listing import Listing
from search.sources.products.locating import is_url
from search.sources.roles import Role, folded

LINES_PER_WRITE = 5000
OBJECTS_PER_COLLECTION = 50_000
CHOICE_OPTIONS = ("encoding", "name_encoding", "base_url", "grouping", "top_folder")


class Command(MvwebCommand):
    help = "Import a folder, a zip archive, a table or a feed's URL, and make it searchable"

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("source", metavar="SOURCE")
        add_catalog(parser)
        add("--sync", action="store_true", help="also remove what the source no longer has")
        add("--dry-run", action="store_true", help="show the difference, and change nothing")
        add(
            "--json", action="store_true", help="with --dry-run: each product as it would be stored"
        )
        add("--yes", action="store_true", help="let a sync go on although its source looks broken")
        add_pairs(parser, "--column", f"give a column a role: {', '.join(Role)}", "ROLE=TITLE")
        add("--encoding", metavar="E", help="of a table that is not Unicode, such as cp1251")
        add("--name-encoding", metavar="E", help="of the names in a zip, such as cp866")
        add("--base-url", metavar="URL", help="where the pictures that a table gives as paths are")
        add(
            "--group",
            choices=["suffix", "file"],
            dest="grouping",
            help="whether loose files such as shoe_1 and shoe_2 are one product, or one each",
        )
        add(
            "--top-folder",
            choices=["category", "wrapping", "product"],
            help="what the one folder is that holds all the pictures",
        )

    def handle(self, *, source: str, catalog: str, dry_run: bool, **options: Any) -> None:
        if options["json"] and not dry_run:
            raise InputError("--json goes with --dry-run")
        # A large table makes millions of small objects, and scanning them took a third of the time.
        gc.set_threshold(OBJECTS_PER_COLLECTION)
        target, columns = named(catalog), options["column"]
        given = {name: options[name] for name in CHOICE_OPTIONS}
        choices = remembered.changed(remembered.choices_of(target), columns, given)
        if is_url(source):
            listing, label = feeds.read(source, choices), feeds.label_of(source)
        else:
            listing, label = read_path(Path(source), choices), Path(source).resolve().name
        _require_titles(listing, [title for _, title in columns])
        work = Import(target, listing, label, options["sync"], choices)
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
        for line in column_lines(report):
            (self.note if as_json else self.stdout.write)(line)
        if as_json:
            self._print(_product_lines(proposal.plan))
        else:
            self.stdout.write(f"Read as {report.kind}. Products: {report.products}, such as:")
            for key, names in report.examples:
                self.stdout.write(f"  {key}: {', '.join(names)}")
            self._print(difference_lines(proposal.plan.differences()))
        warnings = [f"{sentence} That needs --yes." for sentence in report.warnings.values()]
        for line in (*_causes(report), *warnings, f"Dry run. {report.summary}"):
            (self.note if as_json else self.stdout.write)(line)
        _note_grouping(self, report)

    def _print(self, lines: Iterator[str]) -> None:
        while some := list(islice(lines, LINES_PER_WRITE)):
            self.stdout.write("\n".join(some))


def _product_lines(plan: Plan) -> Iterator[str]:
    """Each of the source's products as it would be stored, in JSON."""
    for key, listed in plan.listed.items():
        difference = plan.difference(key, listed)
        state = difference.after if difference else plan.before.get(key, NOTHING)
        if state.exists:
            names = [picture.file_name for picture in state.pictures]
            yield json.dumps({"product": key, **state.details._asdict(), "pictures": names})


def named(name: str) -> Catalog:
    """One that does not exist is not saved yet."""
    name = catalogs.checked_name(name)
    return Catalog.objects.filter(name=name).first() or Catalog(name=name)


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
    lines = [*(f"Left out: {cause}" for cause in report.left_out), *report.remarks]
    return lines + list(guess_lines(report))


def _require_titles(listing: Listing, titles: list[str]) -> None:
    known = [column.title for table in listing.tables for column in table.columns]
    for title in titles:
        if folded(title) not in map(folded, known):
            present = ", ".join(dict.fromkeys(known)) or "none, since it is no table"
            raise InputError(f"The source has no column {title!r}. Its columns are: {present}")


def _note_grouping(command: MvwebCommand, report: Report) -> None:
    if report.is_grouped_by_name:
        command.note(f"Read as {report.kind}. See --group and --dry-run.")
