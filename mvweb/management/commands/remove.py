from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.management.terminal import run_index_update
from mvweb.services.catalog import catalogs, edits


class Command(MvwebCommand):
    help = "Remove products from a catalogue. `mvweb undo` brings them back."

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument("products", nargs="+", metavar="PRODUCT")

    def handle(self, *, catalog: str, products: list[str], **_: Any) -> None:
        run_index_update(edits.remove_products(catalogs.find(catalog), products, is_sent=False).job)
        self.stdout.write(f"Products removed: {len(set(products))}.")
