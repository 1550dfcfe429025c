"""An import's steps in their order: stage, plan, guard, and apply whole or not at all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from django.db import transaction
from django.db.models import Max

from mvweb.models import Catalog, Change
from mvweb.services.catalog import catalogs, writing
from mvweb.services.imports import guard, planning, remembered, staging
from mvweb.services.imports.planning import Plan
from mvweb.services.imports.report import Report
from mvweb.services.storage import garbage
from search.corpus import Progress
from search.errors import InputError
from search.sources.choices import Choices
from search.sources.listing import Ending, Listing


class Proposal(NamedTuple):
    """What an import would do to the catalogue as it is now."""

    plan: Plan
    report: Report


class NoPicturesError(InputError):
    def __init__(self, report: Report) -> None:
        example = f" ({report.left_out[0]})" if report.left_out else ""
        super().__init__(f"The source has no usable pictures or products{example}")
        self.report = report


@dataclass
class Import:
    """A catalogue that is not saved yet is created only if the import gets as far as applying."""

    catalog: Catalog
    listing: Listing
    label: str
    is_sync: bool = False
    # Those that the listing was read with. The catalogue remembers them for its next import.
    choices: Choices | None = None

    def preview(self, progress: Progress) -> Proposal:
        """It stores nothing, and downloads no new link."""
        sync_from = self._last_view()
        outcomes = staging.stage(self.listing.entries, progress, is_preview=True)
        return self._proposal(outcomes, sync_from)

    def run(
        self,
        progress: Progress,
        approve: Callable[[Proposal], None],
        conclude: Callable[[Report, Change | None], None],
    ) -> Report:
        """`approve` sees the real plan, and `conclude` runs in the transaction that applies it.

        If either raises, the catalogue stays as it was.
        """
        sync_from = self._last_view()
        with garbage.paused():
            outcomes = staging.stage(self.listing.entries, progress, is_preview=False)
            progress.stage("Changing the catalogue")
            if self.catalog.pk is None and self._is_usable(outcomes):
                self.catalog, _ = Catalog.objects.get_or_create(name=self.catalog.name)
            with writing.alone(self.catalog):
                proposal = self._proposal(outcomes, sync_from)
                approve(proposal)
                self._apply(proposal, conclude)
        return proposal.report

    def _last_view(self) -> int | None:
        if not self.is_sync:
            return None
        if self.catalog.pk is None:
            return 0
        return catalogs.views_of(self.catalog).aggregate(last=Max("pk"))["last"] or 0

    def _is_usable(self, outcomes: list[staging.Outcome]) -> bool:
        """Whether one of its pictures could be read, or it names none and has products."""
        if self.listing.entries:
            return any(isinstance(outcome, str) for outcome in outcomes)
        return bool(self.listing.without_picture)

    def _proposal(self, outcomes: list[staging.Outcome], sync_from: int | None) -> Proposal:
        is_usable = self._is_usable(outcomes)
        # Any other source is too broken to say what should go.
        plan = planning.plan(self.catalog, self.listing, outcomes, sync_from if is_usable else None)
        is_guarded = self.is_sync and is_usable
        warnings = guard.warnings(plan, self.catalog.table_was_terminated) if is_guarded else {}
        report = Report.of(plan, warnings)
        if not is_usable:
            raise NoPicturesError(report)
        return Proposal(plan, report)

    def _apply(self, proposal: Proposal, conclude: Callable[[Report, Change | None], None]) -> None:
        kind = Change.Kind.SYNC if self.is_sync else Change.Kind.IMPORT
        title = f"Sync with {self.label}" if self.is_sync else f"Import {self.label}"
        write = writing.Write(self.catalog, kind, title, list(proposal.plan.differences()))
        with transaction.atomic():
            change = write.apply()
            if self.is_sync:
                Catalog.objects.filter(pk=self.catalog.pk).update(is_synced=True)
            if self.choices:
                remembered.save(self.catalog, self.choices)
            if row := self.listing.ending:
                self._note_ending(row, proposal.report)
            conclude(proposal.report, change)

    def _note_ending(self, row: Ending, report: Report) -> None:
        """A table that may have been cut off says nothing about how the shop's tables end."""
        if not (row.is_unterminated and (row.is_short or report.left_out)):
            catalog = Catalog.objects.filter(pk=self.catalog.pk)
            catalog.update(table_was_terminated=not row.is_unterminated)
