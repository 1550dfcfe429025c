from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.management.terminal import run_job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs


class Command(MvwebCommand):
    help = "Remove products from a catalogue"

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("products", nargs="+", metavar="PRODUCT")

    def handle(self, *, catalog: str, products: list[str], **_: Any) -> None:
        found = catalogs.find(catalog)
        catalogs.remove_products(found, products)
        run_job(jobs.create_index_update(found))
        self.stdout.write(f"Products removed: {len(set(products))}.")
