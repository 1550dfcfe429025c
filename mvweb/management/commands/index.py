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

    def handle(self, *, catalog: str, method: str, **options: Any) -> None:
        found = catalogs.find(catalog)
        method = run_job(indexing.create_job(found, method, dict(options["set"]))).params["method"]
        count = found.indexes.get(method=method).view_count
        self.stdout.write(f"Pictures in the {method} index of {found.name}: {count}.")
