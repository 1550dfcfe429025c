from typing import Any

from django.core.management.base import CommandParser

from mvweb.management.base import MvwebCommand, add_catalog
from mvweb.management.differences import difference_lines
from mvweb.management.terminal import run_index_update
from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, history, lifecycle
from mvweb.services.catalog.differences import Totals


class Command(MvwebCommand):
    help = "Undo a catalogue's last import, sync or removal. Each call goes one further back."

    def add_arguments(self, parser: CommandParser) -> None:
        add_catalog(parser)
        parser.add_argument(
            "--dry-run", action="store_true", help="show the difference, and change nothing"
        )

    def handle(self, *, catalog: str, dry_run: bool, **_: Any) -> None:
        deleted = lifecycle.deleted().filter(name=catalog).first()
        # One that has never been edited exists only for a preview.
        if deleted and not Catalog.objects.filter(name=catalog, edits__gt=0).exists():
            self._restore(deleted, dry_run)
            return
        change = history.last_to_undo(catalogs.find(catalog))
        subject = f'"{change.title}" of {change.created:%Y-%m-%d %H:%M} UTC.'
        if dry_run:
            plan = history.plan_undo(change)
            for line in difference_lines(plan):
                self.stdout.write(line)
        else:
            plan, job = history.undo(change, is_sent=False)
            run_index_update(job)
        summary = Totals.of(plan).summary or "Later changes have left nothing of it."
        self.stdout.write(f"{'Dry run. Would undo' if dry_run else 'Undid'} {subject} {summary}")

    def _restore(self, catalog: Catalog, is_dry_run: bool) -> None:
        if not is_dry_run:
            run_index_update(lifecycle.restore(catalog, is_sent=False))
        verb = "Dry run. Would restore" if is_dry_run else "Restored"
        self.stdout.write(f"{verb} the deleted catalogue as {catalog.name}.")
