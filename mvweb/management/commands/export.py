from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.services.catalog import catalogs, exporting
from mvweb.services.storage import garbage


class Command(MvwebCommand):
    help = "Write a catalogue's products and pictures into a zip that `ingest` reads"

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, catalog: str, file: Path, **_: Any) -> None:
        found, scratch = catalogs.find(catalog), file.with_name(f"{file.name}.partial")
        try:
            with garbage.paused(), scratch.open("wb") as target:
                target.writelines(exporting.zip_parts(found))
            scratch.replace(file)
        finally:
            scratch.unlink(missing_ok=True)
        self.stdout.write(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).")
