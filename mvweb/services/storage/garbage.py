"""Deleting stored files, without taking one from under an import, a job or a backup."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from django.db import connection, transaction
from django.utils import timezone

from mvweb.models import (
    Download,
    EvaluatedPicture,
    FeedbackPhoto,
    Garbage,
    KeptPicture,
    QueryPhoto,
    View,
)
from mvweb.services.storage import bulk, files
from mvweb.services.storage.locks import lock

BATCH = 100
PICTURE_USERS = (View, QueryPhoto, FeedbackPhoto, KeptPicture, EvaluatedPicture)

# PostgreSQL would grant the lock to a thread that holds it shared.
_is_paused_here = ContextVar("paused", default=False)


@contextmanager
def paused() -> Iterator[None]:
    """Hold this from storing or reading a file until a row refers to it, or until done with it."""
    token = _is_paused_here.set(True)
    try:
        with lock("files", shared=True):
            yield
    finally:
        _is_paused_here.reset(token)


def discard(keys: Iterable[str], after: timedelta = timedelta()) -> None:
    """A picture's folder stays if something uses the picture by then."""
    due = connection.ops.adapt_datetimefield_value(timezone.now() + after)
    with transaction.atomic():
        bulk.insert(Garbage, ["key", "due"], ((key, due) for key in set(keys)))
    transaction.on_commit(collect)


def collect(seconds: float = 1) -> None:
    """What is left when time is up, or while deleting is paused, waits for the next call."""
    if _is_paused_here.get():
        return
    deadline = time.monotonic() + seconds
    due = Garbage.objects.filter(due__lte=timezone.now()).order_by("due")
    while time.monotonic() < deadline and (rows := list(due[:BATCH])):
        with lock("files", wait=False) as is_free:
            if not is_free:
                return
            unused = {row.key.rpartition("/")[2] for row in rows}
            unused -= _in_use(list(unused))
            for row in rows:
                if row.key.rpartition("/")[2] in unused:
                    files.delete(row.key)
            Download.objects.filter(picture__in=unused).delete()
            Garbage.objects.filter(pk__in=[row.pk for row in rows]).delete()


def _in_use(pictures: list[str]) -> set[str]:
    """In one query, since a picture may be moving from one table to another."""
    first, *others = (
        model._default_manager.filter(picture__in=pictures).order_by().values_list("picture")
        for model in PICTURE_USERS
    )
    return {picture for (picture,) in first.union(*others).order_by()}
