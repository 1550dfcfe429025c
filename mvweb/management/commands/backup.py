from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand
from mvweb.management.terminal import progress_bar
from mvweb.services.storage import backups


class Command(MvwebCommand):
    help = "Write all data into one file. The server may go on running."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **_: Any) -> None:
        with progress_bar() as bar:
            backups.write(file, bar)
        self.stdout.write(f"Wrote {file} ({file.stat().st_size / 1e6:.1f} MB).")
