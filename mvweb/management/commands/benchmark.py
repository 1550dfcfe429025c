import json
import platform
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError, CommandParser

from evaluation.speed.benchmark import measure
from evaluation.speed.installation import Installation
from evaluation.speed.measurement import Measurement
from evaluation.speed.ranking import ranking
from evaluation.speed.stages import avp_stages
from evaluation.speed.workload import Workload
from mvweb.management.base import MvwebCommand
from mvweb.models import SpeedReport
from mvweb.services import presets
from search.methods import DEFAULT_METHOD
from search.parallel import CORES


class Command(MvwebCommand):
    help = "Time import and search in a temporary installation. Run it on a quiet machine."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--source", type=Path, help="a catalogue; default: generated pictures")
        parser.add_argument("--queries", type=Path, metavar="CSV", help="its query set")
        parser.add_argument(
            "--baseline", default="", metavar="COMMAND", help="a program to compare"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *, source: Path | None, queries: Path | None, **options: Any) -> None:
        if bool(source) != bool(queries):
            raise CommandError("Give --source and --queries together")
        with tempfile.TemporaryDirectory() as scratch:
            if source and queries:
                workload = Workload(source.name, source.resolve(), queries.resolve())
            else:
                workload = Workload.generate(Path(scratch))
            self.note(f"Timing {len(workload.views)} views of {workload.label}")
            # Downloading and compiling the encoder happen once, and are not timed.
            presets.configured(None, DEFAULT_METHOD, {}).extractor().extract(workload.photos[0])
            mvweb = Installation(Path(scratch, "home"), {"MVWEB_ENCODER": settings.MVWEB.encoder})
            measured = [
                *measure(mvweb, workload, options["baseline"]),
                *avp_stages(workload),
                *ranking(),
            ]
        report = {"data": workload.label, "measurements": [asdict(one) for one in measured]}
        machine = f"{CORES} {platform.machine()} cores"
        SpeedReport.objects.create(machine=machine, **report)
        self.stdout.write(json.dumps(report) if options["json"] else _table(measured))


def _table(measured: list[Measurement]) -> str:
    lines = ["| Work | ms | Baseline, ms | Speed-up |", "|---|---|---|---|"]
    for one in measured:
        beside = (
            f"{one.baseline:.1f} | {one.baseline / one.milliseconds:.2f}x" if one.baseline else "|"
        )
        lines.append(f"| {one.work} | {one.milliseconds:.1f} | {beside} |")
    return "\n".join(lines)
