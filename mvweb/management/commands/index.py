from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog, add_settings
from mvweb.management.terminal import run_job
from mvweb.services.catalog import catalogs
from mvweb.services.indexes import indexing
from search.methods import METHODS


class Command(MvwebCommand):
    help = "Build a method's index. It then follows every change to the catalogue."

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("--method", required=True, metavar="M", help=", ".join(METHODS))
        add_settings(parser)
        parser.add_argument(
            "--reset", action="store_true", help="forget the settings that earlier calls saved"
        )

    def handle(self, *, catalog: str, method: str, reset: bool, **options: Any) -> None:
        found = catalogs.find(catalog)
        job = run_job(indexing.create_job(found, method, dict(options["set"]), reset))
        row = found.indexes.get(method=job.params["method"])
        if saved := ", ".join(f"{key}={value}" for key, value in row.overrides.items()):
            self.note(f"Saved settings: {saved}")
        self.stdout.write(f"Pictures in the {row.method} index of {found.name}: {row.view_count}.")
