"""Creating a catalogue, deleting it, and bringing a deleted one back."""

from itertools import chain, count
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from mvweb.models import Catalog, Change, FeedbackPhoto, Job, KeptPicture, QueryPhoto, View
from mvweb.models.history import KEPT_FOR
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, contents, differences, history, writing
from mvweb.services.catalog.contents import NOTHING
from mvweb.services.errors import NotFoundError
from mvweb.services.experiments import records, trained_models
from mvweb.services.indexes import index_files
from mvweb.services.storage import garbage, pictures

DELETION = "Delete the catalogue"


class Holdings(NamedTuple):
    """What goes with a catalogue, beside its products and pictures."""

    confirmed_photos: int
    waiting_searches: int
    query_sets: int
    # These cannot be restored.
    evaluations: int
    models: list[str]
    jobs: int


def create(name: str) -> tuple[Catalog, bool]:
    """The catalogue with this name, and whether it is new."""
    catalog, is_new = Catalog.objects.get_or_create(name=catalogs.checked_name(name))
    # One that has never been edited exists only for a preview, and goes when that is discarded.
    Catalog.objects.filter(pk=catalog.pk, edits=0).update(edits=1)
    return catalog, is_new


def holdings(catalog: Catalog) -> Holdings:
    return Holdings(
        confirmed_photos=catalogs.count_among(catalog, View.objects.filter(is_confirmed=True)),
        waiting_searches=catalog.feedback.count(),
        query_sets=catalog.query_lists.count(),
        evaluations=catalog.evaluations.count(),
        models=list(catalog.trained.values_list("name", flat=True)),
        jobs=catalog.jobs.count(),
    )


def delete(catalog: Catalog) -> None:
    """Hide it, with its products in its history. Its evaluations, models and jobs go for good."""
    models = list(catalog.trained.all())
    with writing.alone(catalog):
        before = contents.read(catalog)
        plan = differences.between(before, dict.fromkeys(before, NOTHING))
        write = writing.Write(catalog, Change.Kind.REMOVAL, DELETION, plan)
        with transaction.atomic():
            write.apply()
            if not Catalog.objects.filter(pk=catalog.pk).update(deleted=timezone.now()):
                raise NotFoundError(f"The catalogue {catalog.name} has already been deleted")
            records.delete(catalog.evaluations.all())
            catalog.jobs.all().delete()  # Models belong to their jobs.
            garbage.discard([uploads_folder(catalog)])
    for model in models:
        trained_models.discard(model)
    for row in catalog.indexes.all():
        index_files.clear(row)


def deleted() -> QuerySet[Catalog]:
    return Catalog.with_deleted.exclude(deleted=None).order_by("-deleted")


def restore(catalog: Catalog, is_sent: bool = True) -> Job:
    """Bring a deleted catalogue back, under a numbered name if its own has been taken."""
    with writing.alone(catalog), transaction.atomic():
        taken = set(Catalog.objects.values_list("name", flat=True))
        stem = catalog.name[: catalogs.MAX_NAME - len(" (999)")]
        names = chain([catalog.name], (f"{stem} ({number})" for number in count(2)))
        catalog.name = next(name for name in names if name not in taken)
        row = deleted().filter(pk=catalog.pk)
        if not row.update(deleted=None, name=catalog.name, edits=F("edits") + 1):
            raise NotFoundError("This catalogue has already been restored, or is no longer kept")
        last = catalog.changes.first()
        if last and last.title == DELETION:  # Else it was empty.
            history.undo_alone(last, is_sent=False)
        return jobs.create_index_update(catalog, is_sent)


def purge(catalog: Catalog) -> None:
    """Let go of a deleted catalogue for good."""
    with writing.alone(catalog), transaction.atomic():
        if not deleted().filter(pk=catalog.pk).exists():
            raise NotFoundError("This catalogue has been restored, or is no longer kept")
        users: list[QuerySet[Any]] = [
            KeptPicture.objects.filter(change__catalog=catalog),
            QueryPhoto.objects.filter(query_list__catalog=catalog),
            FeedbackPhoto.objects.filter(feedback__catalog=catalog),
        ]
        pictures.free(chain.from_iterable(rows.values_list("picture", flat=True) for rows in users))
        deleted().filter(pk=catalog.pk).delete()
    index_files.delete_all(catalog)


def expire() -> None:
    for catalog in deleted().filter(deleted__lt=timezone.now() - KEPT_FOR):
        purge(catalog)


def uploads_folder(catalog: Catalog) -> str:
    return f"uploads/{catalog.uid.hex}"
