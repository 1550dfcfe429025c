import tempfile
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand
from mvweb.management.commands.ingest import ingest, named
from mvweb.management.terminal import progress_bar
from mvweb.services import jobs
from mvweb.services.experiments import evaluating, query_lists
from mvweb.services.imports import demo
from mvweb.services.imports.importing import Import
from search.errors import InputError
from search.sources.files import Folder

EVALUATED = ("auto", "siglip2", "svt")  # The quick ones, so that charts appear within minutes.


class Command(MvwebCommand):
    help = "Load the Grocery Store Dataset as a catalogue, with sample queries"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--from", dest="folder", type=Path, metavar="DIR", help="use a copy; download nothing"
        )

    def handle(self, *, folder: Path | None, **_: Any) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            data = demo.grocery(Folder(folder)) if folder else self._fetch(Path(scratch))
            catalog = ingest(self, Import(named(data.catalog), data.listing, "the demo"))
            samples = query_lists.save(catalog, "Sample queries", data.queries, is_sample=True)
            query_lists.save(catalog, query_lists.FOR_FIND_ALL, [data.several()], is_sample=True)
        if not catalog.jobs.filter(kind="evaluate").exists():
            jobs.prepare_broker()
            jobs.send(evaluating.create_job(catalog, samples, EVALUATED))
        self.stdout.write(f"The catalogue {catalog.name} is ready. Start `mvweb serve` to try it.")

    def _fetch(self, scratch: Path) -> demo.Demo:
        self.note(f"Fetching the Grocery Store Dataset (MIT licence, about {demo.GROCERY_MB} MB)")
        try:
            with progress_bar() as bar:
                return demo.grocery(demo.download_grocery(bar))
        except InputError as error:
            self.note(f"{error}. Going on with generated products, which are not real photos.")
            return demo.generate(scratch)
