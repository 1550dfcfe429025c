"""Undoing a change, and letting go of what changes have kept."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from mvweb.models import Catalog, Change, ChangedProduct, Job, KeptPicture
from mvweb.models.history import KEPT_FOR
from mvweb.services import jobs
from mvweb.services.catalog import contents, differences, labels, writing
from mvweb.services.catalog.contents import NOTHING, Details, ProductState
from mvweb.services.catalog.differences import Difference
from mvweb.services.errors import NotFoundError
from mvweb.services.experiments import records
from mvweb.services.storage import pictures


def last_to_undo(catalog: Catalog) -> Change:
    """The latest import, sync or removal that is still in force."""
    kinds = (Change.Kind.IMPORT, Change.Kind.SYNC, Change.Kind.REMOVAL)
    if change := catalog.changes.filter(kind__in=kinds, is_undone=False).first():
        return change
    raise NotFoundError(f"{catalog.name} has no import, sync or removal to undo")


def differences_of(rows: Iterable[ChangedProduct]) -> list[Difference]:
    return [Difference.from_json(row.key, row.before, row.after) for row in rows]


def plan_undo(change: Change) -> list[Difference]:
    """What would take the change back, and leave alone whatever has been done since."""
    made = differences_of(change.products.all())
    now = contents.read(change.catalog, {difference.key for difference in made})
    reverted = {one.key: _reverted(one, now.get(one.key, NOTHING)) for one in made}
    return differences.between(now, reverted)


def undo(change: Change, is_sent: bool = True) -> tuple[list[Difference], Job]:
    """What it changed, and the index update. An undo is a change too, and can itself be undone."""
    with writing.alone(change.catalog):
        return undo_alone(change, is_sent)


def undo_alone(change: Change, is_sent: bool) -> tuple[list[Difference], Job]:
    """As `undo`, for a caller who holds `writing.alone`."""
    catalog, in_force = change.catalog, Change.objects.filter(pk=change.pk, is_undone=False)
    if not in_force.exists():
        raise NotFoundError("This change has already been undone, or is no longer kept")
    plan = plan_undo(change)
    write = writing.Write(catalog, Change.Kind.UNDO, _undoing(change.title), plan)
    with transaction.atomic():
        in_force.update(is_undone=True)
        _pass_on_undoing(change)
        if entry := write.apply():
            Change.objects.filter(pk=entry.pk).update(
                undid=change, relabelled=labels.relabel(change.relabelled)
            )
        if change.job:
            # It may still be encoding the pictures that have just gone.
            jobs.cancel(change.job, even_if_applied=True)
        return plan, jobs.create_index_update(catalog, is_sent)


def forget(catalog: Catalog, changes: QuerySet[Change], is_erasing: bool = False) -> int:
    """Delete these changes for good, with the pictures that only they kept. Gives their number.

    Erasing also takes those pictures out of evaluations.
    """
    with writing.alone(catalog), transaction.atomic():
        kept = KeptPicture.objects.filter(change__in=changes)
        if is_erasing:
            records.erase(catalog, kept.values_list("picture", flat=True))
        pictures.free(kept.values_list("picture", flat=True))
        return changes.delete()[1].get(Change._meta.label, 0)


def expire() -> None:
    old = Change.objects.filter(created__lt=timezone.now() - KEPT_FOR)
    for catalog in Catalog.with_deleted.filter(pk__in=old.values("catalog")):
        forget(catalog, old.filter(catalog=catalog))


def _undoing(title: str) -> str:
    for done, undone in (("Undo: ", "Redo: "), ("Redo: ", "Undo: ")):
        if title.startswith(done):
            return undone + title.removeprefix(done)
    return f"Undo: {title}"


def _pass_on_undoing(change: Change) -> None:
    """Undoing an undo puts the original change in force again, and undoing that takes it back."""
    original, is_undone = change, True
    while original.undid:
        original, is_undone = original.undid, not is_undone
    Change.objects.filter(pk=original.pk).update(is_undone=is_undone)


def _reverted(made: Difference, now: ProductState) -> ProductState:
    added = {picture.digest for picture in made.added_pictures}
    old_places = {picture.digest: picture.place for picture in made.before.pictures}
    moved = set(made.moved_pictures)
    staying = [
        picture._replace(place=old_places[picture.digest]) if picture in moved else picture
        for picture in now.pictures
        if picture.digest not in added
    ]
    returning = [picture for picture in made.removed_pictures if picture.digest not in now.digests]
    # A product that the step created, or that was removed since, is there only for its pictures.
    if (made.is_new or not now.exists) and not (made.is_removed or staying or returning):
        return NOTHING
    if not now.exists:
        details = made.before.details
    elif made.is_changed:
        details = _reverted_details(made.before.details, made.after.details, now.details)
    else:
        # If it remains, that is because of later work, so it keeps what it has.
        details = now.details.over(made.before.details)
    return ProductState.of(details, staying + returning)


def _reverted_details(before: Details, after: Details, now: Details) -> Details:
    def reverted[Value](old: Value, new: Value, current: Value) -> Value:
        return old if current == new else current

    attributes = {
        name: reverted(*(details.attributes.get(name) for details in (before, after, now)))
        for name in before.attributes | now.attributes
    }
    return Details(
        reverted(before.name, after.name, now.name),
        reverted(before.category, after.category, now.category),
        {name: value for name, value in attributes.items() if value is not None},
    )
