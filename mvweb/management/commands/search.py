from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from mvweb.management.answer_text import answer_text
from mvweb.management.base import MvwebCommand, add_catalog, add_pairs, add_settings
from mvweb.management.terminal import progress_bar, run_job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, facets
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import indexing, open_indexes, presets
from mvweb.services.query import searching
from mvweb.services.query.answer_json import as_json
from mvweb.services.query.searching import Found, FoundAll
from search.errors import InputError
from search.fusion import Fusion
from search.images import Photo
from search.methods import DEFAULT_METHOD, METHODS
from search.sources.files import File, Folder, local_file
from search.sources.queries import read_queries


class Command(MvwebCommand):
    help = "Find the product that some photos show"

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("photos", nargs="*", metavar="PHOTO", help="photos of one thing")
        parser.add_argument("--queries", type=Path, metavar="CSV", help="columns: query, image")
        parser.add_argument(
            "--method", default=DEFAULT_METHOD, metavar="M", help=", ".join(METHODS)
        )
        parser.add_argument("--fusion", metavar="F", help=", ".join(Fusion))
        parser.add_argument("--top", type=int, default=10, metavar="K")
        parser.add_argument("--all", action="store_true", help="find each product in the photos")
        parser.add_argument("--json", action="store_true", help="print one object per query")
        add_pairs(parser, "--where", "only products with this category, attribute or words")
        add_settings(parser)

    def handle(self, *, method: str, fusion: str | None, top: int, **options: Any) -> None:
        queries = _queries(options["photos"], options["queries"])
        catalog, settings = catalogs.find(options["catalog"]), dict(options["set"])
        method, settings = presets.resolve(catalog, method, settings)
        preset = presets.configured(catalog, method, settings)
        searching.check_options(fusion, top)
        facets.matching(catalog, where := options["where"])
        try:
            index = open_indexes.active_index(catalog, method)
        except NoIndexError:
            self.note(f"Building the {method} index of {catalog.name}")
            is_first = not catalog.indexes.filter(method=method).exists()
            # Query-time settings are for this search alone, and do not go into the index.
            kept = {key: value for key, value in settings.items() if key not in preset.query_time}
            # An index that exists is damaged or outdated, and its repair has just been queued.
            run_job(
                indexing.create_job(catalog, method, kept)
                if is_first
                else jobs.create_index_update(catalog)
            )
            index = open_indexes.active_index(catalog, method)
        index.with_settings(settings)
        if waiting := open_indexes.unsearchable_pictures(catalog, method):
            self.note(f"Pictures that cannot be found until the index is updated: {waiting}")

        def answer(files: list[File]) -> Found | FoundAll:
            if options["all"]:  # A query set with boxes lists a photo once for each of its objects.
                files = list({file.name: file for file in files}.values())
            photos: list[Photo] = [file.read() for file in files]
            search = searching.search_all if options["all"] else searching.search
            return search(catalog, photos, method, fusion, top, settings, where)

        self._answer_all(queries, answer, options["json"])

    def _answer_all(
        self,
        queries: dict[str, list[File]],
        answer: Callable[[list[File]], Found | FoundAll],
        as_lines: bool,
    ) -> None:
        """One bad photo costs its own query, and not the others."""
        failures = []
        with progress_bar(shown=len(queries) > 1 and not self.stdout.isatty()) as bar:
            bar.stage("Searching", len(queries))
            for name, files in queries.items():
                try:
                    found = answer(files)
                except InputError as error:
                    failures.append(f"Query {name}: {error}" if len(queries) > 1 else str(error))
                else:
                    text = (
                        as_json(name, found).model_dump_json()
                        if as_lines
                        else answer_text(name, found)
                    )
                    self.stdout.write(text)
                bar.advance()
        if failures:
            raise CommandError("\n".join(failures))


def _queries(photos: list[str], manifest: Path | None) -> dict[str, list[File]]:
    if bool(photos) == bool(manifest):
        raise CommandError("Give either photos or --queries")
    if manifest is None:
        return {"q1": [File(Folder(Path()), photo) for photo in photos]}
    listed = read_queries(local_file(manifest))
    return {query.name: [file for _, file in query.photos] for query in listed}
