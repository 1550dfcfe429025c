import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from evaluation.experiment import ALL_FUSIONS
from evaluation.tables import summary_text
from mvweb.management.base import MvwebCommand, add_catalog, add_settings
from mvweb.management.terminal import progress_bar, run_job
from mvweb.models import Catalog, QueryList
from mvweb.services.catalog import catalogs
from mvweb.services.experiments import boxed_photos, dashboard, evaluating, query_lists
from search.methods import DEFAULT_METHOD, METHODS
from search.sources.files import local_file
from search.sources.queries import read_answered_queries, read_boxed_photos


class Command(MvwebCommand):
    help = "Measure how well methods find a catalogue's products"

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        add = parser.add_argument
        add("--queries", type=Path, metavar="CSV", help="or a stored set's name; default: hold out")
        add("--method", action="append", default=[], metavar="M", help=", ".join(METHODS))
        add("--fusion", action="append", default=[], metavar="F", help=", ".join(ALL_FUSIONS))
        add("--relevance", choices=["product", "category"], default="product")
        add("--seed", type=int, default=0)
        add("--export", type=Path, metavar="DIR", help=f"write {', '.join(dashboard.EXPORTS)}")
        add(
            "--all", action="store_true", help="score finding all products, by --queries with boxes"
        )
        add("--json", action="store_true")
        add_settings(parser)

    def handle(self, *, fusion: list[str], export: Path | None, **options: Any) -> None:
        catalog, settings = catalogs.find(options["catalog"]), dict(options["set"])
        if options["all"]:
            if options["method"] or fusion or export or not options["queries"]:
                raise CommandError("--all needs --queries, and takes no method, fusion or export")
            self._score_boxes(catalog, options["queries"], settings, options["json"])
            return
        methods = options["method"] or [DEFAULT_METHOD]
        evaluating.check_options(catalog, methods, fusion, settings)
        queries = _query_list(catalog, options["queries"]) if options["queries"] else None
        job = evaluating.create_job(
            catalog, queries, methods, fusion, options["relevance"], settings, options["seed"]
        )
        evaluation = run_job(job).evaluation
        record = dashboard.record(evaluation)
        self.stdout.write(json.dumps(record) if options["json"] else summary_text(record["runs"]))
        if export:
            try:
                export.mkdir(parents=True, exist_ok=True)
                for name, make in dashboard.EXPORTS.items():
                    (export / name).write_bytes(make(evaluation))
            except OSError as error:
                raise CommandError(f"{export}: {error.strerror}") from error

    def _score_boxes(
        self, catalog: Catalog, manifest: Path, settings: dict[str, Any], as_json: bool
    ) -> None:
        photos = read_boxed_photos(local_file(manifest))
        with progress_bar() as bar:
            tally = boxed_photos.evaluate(catalog, photos, settings, bar)
        counts = (f"{name} {count}" for name, count in asdict(tally).items())
        rates = (f"{name} {rate:.1%}" for name, rate in tally.rates.items())
        text = ", ".join([*counts, *rates])
        self.stdout.write(json.dumps(asdict(tally) | tally.rates) if as_json else text)


def _query_list(catalog: Catalog, path: Path) -> QueryList:
    if not path.exists() and (stored := catalog.query_lists.filter(name=str(path)).first()):
        return stored
    return query_lists.save(catalog, path.name, read_answered_queries(local_file(path)))
