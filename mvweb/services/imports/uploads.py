"""Uploaded archives, kept from their preview until their import has succeeded."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from mvweb.models import Catalog, Job
from mvweb.services import jobs
from mvweb.services.errors import NotFoundError
from mvweb.services.storage import garbage
from search.sources.catalog import read_files
from search.sources.files import Archive
from search.sources.listing import Listing

KEPT_FOR = timedelta(days=7)


def create_preview(catalog: Catalog, archive: IO[bytes], label: str, sync: bool) -> Job:
    key = default_storage.save(f"{folder(catalog)}/{uuid.uuid4().hex}.zip", File(archive))
    source: dict[str, Any] = {"archive": key, "label": label, "sync": sync, "grouping": "suffix"}
    return jobs.create("preview", f"Preview {label} for {catalog.name}", catalog, **source)


@transaction.atomic
def follow_preview(preview: Job, grouping: str | None) -> Job:
    """The import, or with a grouping another preview. Either takes the preview's place."""
    catalog, source = preview.catalog, preview.params
    if not Job.objects.filter(pk=preview.pk).delete()[0]:
        raise NotFoundError("This preview has been used or discarded")
    if grouping:
        return jobs.create("preview", preview.title, catalog, **source | {"grouping": grouping})
    title = f"Import {source['label']} into {catalog.name}"
    return jobs.create(
        "ingest", title, catalog, is_confirmed=preview.result["is_drastic"], **source
    )


@transaction.atomic
def discard_preview(preview: Job) -> None:
    if Job.objects.filter(pk=preview.pk).delete()[0]:
        garbage.discard([preview.params["archive"]])
        Catalog.objects.filter(pk=preview.catalog_id, edits=0, jobs=None).delete()


def expire_previews() -> None:
    for preview in Job.objects.filter(kind="preview", ended__lt=timezone.now() - KEPT_FOR):
        discard_preview(preview)


@contextmanager
def listed(job: Job) -> Iterator[Listing]:
    with default_storage.open(job.params["archive"]) as file:
        yield read_files(Archive(file, job.params["label"]), job.params["grouping"])


def folder(catalog: Catalog) -> str:
    return f"uploads/{catalog.uid.hex}"
