import json
import platform
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from evaluation.speed import stages
from evaluation.speed.benchmark import LARGE_PRODUCTS, Benchmark
from evaluation.speed.installation import Installation
from evaluation.speed.measurement import Measurement
from evaluation.speed.ranking import ranking
from evaluation.speed.workload import Workload
from mvweb.management import large_catalog
from mvweb.management.base import MvwebCommand
from mvweb.models import SpeedReport
from mvweb.services.indexes import presets
from search.auto.method import Auto
from search.corpus import Corpus, Name
from search.methods import DEFAULT_METHOD
from search.parallel import CORES

PARTS = ("import", "search", "large", "stages", "ranking")


class Command(MvwebCommand):
    help = "Time the product in a temporary installation. Run it on a quiet machine."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("--source", type=Path, help="a catalogue; default: generated pictures")
        add("--queries", type=Path, metavar="CSV", help="its query set")
        add("--baseline", default="", metavar="COMMAND", help="a program to compare")
        add(
            "--part",
            action="append",
            choices=PARTS,
            help="default: all; `large` takes 40 kB of disk a product",
        )
        add("--products", type=int, default=LARGE_PRODUCTS, help="how many `large` generates")
        add("--milvus", default="", metavar="URI", help="a server to use, with MVWEB_MILVUS_TOKEN")
        add("--json", action="store_true")

    def handle(self, *, source: Path | None, queries: Path | None, **options: Any) -> None:
        if bool(source) != bool(queries):
            raise CommandError("Give --source and --queries together")
        if options["products"] < 1:
            raise CommandError("--products must be at least 1")
        with tempfile.TemporaryDirectory() as scratch:
            if source and queries:
                workload = Workload(source.name, source.resolve(), queries.resolve())
            else:
                workload = Workload.generate(Path(scratch))
            synthetic = settings.MVWEB.synthetic_views
            passed_on = {
                "MVWEB_ENCODER": settings.MVWEB.encoder,
                "MVWEB_DETECTOR": settings.MVWEB.detector,
                "MVWEB_SYNTHETIC_VIEWS": "" if synthetic is None else str(synthetic),
                "MVWEB_MILVUS_URI": options["milvus"],
                "MVWEB_MILVUS_TOKEN": settings.MVWEB.milvus_token if options["milvus"] else "",
            }
            mvweb, measured = Installation(Path(scratch, "home"), passed_on), []
            benchmark = Benchmark(
                mvweb, workload, large_catalog.grow, options["baseline"], options["products"]
            )
            try:
                for one in _measure(benchmark, set(options["part"] or PARTS)):
                    self.note(f"{one.work}: {one.milliseconds:.1f} ms")
                    measured.append(one)
            finally:
                if options["milvus"] and mvweb.home.exists():
                    large_catalog.clear_away(mvweb)
        report = {"data": workload.label, "measurements": [asdict(one) for one in measured]}
        SpeedReport.objects.create(machine=f"{CORES} {platform.machine()} cores", **report)
        self.stdout.write(json.dumps(report) if options["json"] else _table(measured))


def _measure(benchmark: Benchmark, parts: set[str]) -> Iterator[Measurement]:
    method, workload = (
        cast(Auto, presets.configured(None, DEFAULT_METHOD, {})),
        benchmark.workload,
    )
    # Downloading and compiling the encoders happen once, and are not timed.
    method.extractor().extract(workload.photos[0])
    method.preload(Corpus.of(workload.photos[:1], [Name("warm-up")]))
    if parts & {"import", "search", "large"}:
        yield from benchmark.importing()
    if parts & {"search", "large"}:
        yield from benchmark.cold_search()
        yield from benchmark.serving("large" in parts)
    if "stages" in parts:
        yield from stages.default_stages(method, workload)
        yield from stages.avp_stages(workload)
    if "ranking" in parts:
        yield from ranking()


def _table(measured: list[Measurement]) -> str:
    lines = ["| Work | ms | Beside | ms | Time ratio | Peak MB |", "|---|---|---|---|---|---|"]
    for one in measured:
        other = (
            f"{one.baseline:.1f} | {one.milliseconds / one.baseline:.3g}" if one.baseline else "|"
        )
        peak = f"{one.peak_mb:.0f}" if one.peak_mb else ""
        lines.append(f"| {one.work} | {one.milliseconds:.1f} | {one.beside} | {other} | {peak} |")
    return "\n".join(lines)
