from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from django.core.management.base import CommandError, CommandParser

from mvweb.management.answer_text import answer_text
from mvweb.management.base import MvwebCommand, add_catalog, add_settings
from mvweb.management.terminal import progress_bar, run_job
from mvweb.models import Catalog
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, filters
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import indexing, open_indexes, presets
from mvweb.services.query import searching
from mvweb.services.query.answer_json import as_json
from mvweb.services.query.question import Question
from mvweb.services.query.result_rows import Found, FoundAll
from search.errors import InputError
from search.fusion import Fusion
from search.methods import DEFAULT_METHOD, METHODS
from search.sources.files import File, Folder, local_file
from search.sources.queries import read_queries


class Asked(NamedTuple):
    files: list[File]
    text: str


class Command(MvwebCommand):
    help = "Find a product by photos, by words or by both, or those that are like one"

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("photos", nargs="*", metavar="PHOTO", help="photos of one thing")
        parser.add_argument(
            "--queries", type=Path, metavar="CSV", help="columns: query, image, text"
        )
        parser.add_argument("--text", default="", metavar="WORDS", help="alone, or with photos")
        parser.add_argument("--like", metavar="PRODUCT", help="find those that look like this key")
        parser.add_argument(
            "--group", action="store_true", help="variants and twins fill one place"
        )
        parser.add_argument(
            "--method", default=DEFAULT_METHOD, metavar="M", help=", ".join(METHODS)
        )
        parser.add_argument("--fusion", metavar="F", help=", ".join(Fusion))
        parser.add_argument("--top", type=int, default=10, metavar="K")
        parser.add_argument("--all", action="store_true", help="find each product in the photos")
        parser.add_argument("--json", action="store_true", help="print one object per query")
        parser.add_argument(
            "--where",
            action="append",
            default=[],
            metavar="CONDITION",
            help="such as category=Tea, words=green, price<40 or qty!=0",
        )
        add_settings(parser)

    def handle(self, *, method: str, **options: Any) -> None:
        queries = _queries(options["photos"], options["text"], options["like"], options["queries"])
        catalog = catalogs.find(options["catalog"])
        method, settings = presets.resolve(catalog, method, dict(options["set"]))
        common = Question(
            catalog,
            like=options["like"],
            wants_all=options["all"],
            method=method,
            fusion=options["fusion"],
            top=options["top"],
            settings=settings,
            where=filters.parse(options["where"]),
            is_grouped=options["group"],
        )
        common.check_options()
        if catalog.view_count or not all(text and not files for files, text in queries.values()):
            self._prepare_index(catalog, method, settings)

        def answer(asked: Asked) -> Found | FoundAll:
            files = asked.files
            # A query set with boxes lists a photo once for each of its objects.
            if common.wants_all:
                files = list({file.name: file for file in files}.values())
            photos = [file.read() for file in files]
            return searching.answer(replace(common, photos=photos, text=asked.text.strip()))

        self._answer_all(queries, answer, options["json"])

    def _prepare_index(self, catalog: Catalog, method: str, settings: dict[str, Any]) -> None:
        preset = presets.configured(catalog, method, settings)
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

    def _answer_all(
        self,
        queries: dict[str, Asked],
        answer: Callable[[Asked], Found | FoundAll],
        as_lines: bool,
    ) -> None:
        """One bad photo costs its own query, and not the others."""
        failures = []
        with progress_bar(shown=len(queries) > 1 and not self.stdout.isatty()) as bar:
            bar.stage("Searching", len(queries))
            for name, asked in queries.items():
                try:
                    found = answer(asked)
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


def _queries(
    photos: list[str], text: str, like: str | None, manifest: Path | None
) -> dict[str, Asked]:
    if bool(photos or text or like) == bool(manifest):
        raise CommandError(
            "Give either photos or --queries, unless --text or --like says what to find"
        )
    if manifest is None:
        return {"q1": Asked([File(Folder(Path()), photo) for photo in photos], text)}
    listed = read_queries(local_file(manifest))
    return {one.name: Asked([file for _, file in one.photos], one.text) for one in listed}
