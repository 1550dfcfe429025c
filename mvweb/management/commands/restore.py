from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand
from mvweb.management.terminal import progress_bar, run_job
from mvweb.models import Catalog
from mvweb.services import jobs
from mvweb.services.storage import backups


class Command(MvwebCommand):
    help = "Load a backup into an empty installation"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")

    def handle(self, *, file: Path, **_: Any) -> None:
        with progress_bar() as bar:
            backups.restore(file, bar)
        for catalog in Catalog.objects.all():
            run_job(jobs.create_index_update(catalog))  # Milvus is filled from the index files.
        self.stdout.write(f"Catalogues restored: {Catalog.objects.count()}.")
