"""Deleting stored files, without taking one from under an import, a job or a backup."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import transaction

from mvweb.models import Download, FeedbackPhoto, Garbage, QueryPhoto, View
from mvweb.services.storage import files
from mvweb.services.storage.locks import lock

BATCH = 100
PICTURE_USERS = (View, QueryPhoto, FeedbackPhoto)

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


def discard(keys: Iterable[str]) -> None:
    """A picture's folder stays if something still uses the picture."""
    Garbage.objects.bulk_create(Garbage(key=key) for key in set(keys))
    transaction.on_commit(collect)


def collect(seconds: float = 1) -> None:
    """What is left when time is up, or while deleting is paused, waits for the next call."""
    if _is_paused_here.get():
        return
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (rows := list(Garbage.objects.order_by("pk")[:BATCH])):
        with lock("files", wait=False) as is_free:
            if not is_free:
                return
            unused = {row.key.rpartition("/")[2] for row in rows}
            for model in PICTURE_USERS:
                using = model._default_manager.filter(picture__in=list(unused))
                unused -= set(using.values_list("picture", flat=True))
            for row in rows:
                if row.key.rpartition("/")[2] in unused:
                    files.delete(row.key)
            Download.objects.filter(picture__in=unused).delete()
            Garbage.objects.filter(pk__in=[row.pk for row in rows]).delete()
