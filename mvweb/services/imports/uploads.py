"""An import from the page. One job is first its preview, and then the import itself."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from itertools import takewhile
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from mvweb.models import Catalog, Job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, lifecycle
from mvweb.services.catalog.differences import Difference
from mvweb.services.imports import feeds
from mvweb.services.imports.cards import cards_of
from mvweb.services.imports.importing import Import, Proposal
from mvweb.services.imports.shown import Shown
from mvweb.services.storage import files, garbage
from search.sources.catalog import read_archive, read_download
from search.sources.choices import Choices

KEPT_FOR = timedelta(days=7)
# `url` is empty for an upload. With `hours`, the catalogue goes on following that URL.
SOURCE: dict[str, Any] = {
    "archive": "",
    "label": "",
    "sync": False,
    "choices": {},
    "url": "",
    "hours": 0,
}


def create_preview(name: str, archive: IO[bytes], label: str, sync: bool) -> Job:
    with _new_source(name) as (catalog, key):
        default_storage.save(key, File(archive))
        return _create(catalog, archive=key, label=label, sync=sync)


def create_feed_preview(name: str, url: str, sync: bool, hours: int) -> Job:
    """Its job downloads the feed once, so that what is imported is what was shown."""
    label = feeds.label_of(url)
    with _new_source(name) as (catalog, key):
        return _create(
            catalog, archive=key, label=label, sync=sync or bool(hours), url=url, hours=hours
        )


def as_preview(job: Job, proposal: Proposal, is_repeated: bool = False) -> dict[str, Any]:
    """The fields that make the job a preview of this proposal."""
    differences = Shown.stored(_shown_folder(job.params["archive"]), proposal.plan.differences())
    shown = {
        "differences": asdict(differences),
        "cards": [asdict(card) for card in cards_of(proposal.plan)],
        "is_repeated": is_repeated,
    }
    return {
        "kind": "preview",
        "title": _preview_title(job.params["label"], job.catalog),
        "params": _source(job) | shown,
        "result": asdict(proposal.report),
    }


def choices_of(job: Job) -> Choices:
    return Choices(**_source(job)["choices"])


def shown_differences(job: Job) -> Shown:
    """Those of its preview."""
    return Shown(**job.params.get("differences", {}))


def discard_files(archive: str) -> None:
    """The upload, and what its previews listed."""
    garbage.discard([archive, _shown_folder(archive)])


def accept(preview: Job) -> bool:
    """Turn the preview into its import. False if that has been done, or the preview has changed."""
    consent = {
        "differences": asdict(shown_differences(preview)),
        "warnings": list(preview.result.get("warnings", [])),
    }
    return jobs.requeue(
        preview,
        Q(kind="preview", state=Job.State.DONE, ended=preview.ended),
        kind="ingest",
        title=f"Import {preview.params['label']} into {preview.catalog.name}",
        params=_source(preview) | consent,
        result={},
        log="",
    )


def has_consent(job: Job, proposal: Proposal) -> bool:
    """Whether the preview showed all that this removes, and every reason to doubt the source."""
    shown = takewhile(lambda difference: not difference.is_new, shown_differences(job))
    is_warned = set(proposal.report.warnings) <= set(job.params.get("warnings", []))
    return is_warned and _removals(proposal.plan.changes.values()) <= _removals(shown)


def read_again(preview: Job, choices: Choices) -> bool:
    ended, params = Q(kind="preview", ended__isnull=False), _source(preview)
    return jobs.requeue(preview, ended, params=params | {"choices": asdict(choices)}, result={})


@transaction.atomic
def discard_preview(preview: Job) -> bool:
    is_discarded = bool(Job.objects.filter(pk=preview.pk, kind="preview").delete()[0])
    if is_discarded:
        _let_go(preview.params["archive"], preview.catalog_id)
    return is_discarded


def expire_previews() -> None:
    for preview in Job.objects.filter(kind="preview", ended__lt=timezone.now() - KEPT_FOR):
        discard_preview(preview)


@contextmanager
def opened(job: Job) -> Iterator[Import]:
    source, choices = _source(job), choices_of(job)
    key, label, url = source["archive"], source["label"], source["url"]
    if url and not default_storage.exists(key):
        files.write(key, feeds.download(url))
    with default_storage.open(key) as file:
        if url:
            listing = read_download(file.read(), label, url, choices)
        else:
            listing = read_archive(file, label, choices)
        yield Import(job.catalog, listing, label, source["sync"], choices)


@contextmanager
def _new_source(name: str) -> Iterator[tuple[Catalog, str]]:
    """The catalogue, and where to store the source. Both are let go if the block fails."""
    catalog, _ = Catalog.objects.get_or_create(name=catalogs.checked_name(name))
    key = f"{lifecycle.uploads_folder(catalog)}/{uuid.uuid4().hex}.zip"
    try:
        yield catalog, key
    except BaseException:
        _let_go(key, catalog.pk)
        raise


def _create(catalog: Catalog, **source: Any) -> Job:
    params = SOURCE | source | {"choices": catalog.import_choices}
    return jobs.create("preview", _preview_title(source["label"], catalog), catalog, **params)


def _let_go(archive: str, catalog_id: int) -> None:
    """Of the upload, and of a catalogue that was made only to preview it."""
    discard_files(archive)
    Catalog.objects.filter(pk=catalog_id, edits=0, jobs=None).delete()


def _shown_folder(archive: str) -> str:
    return f"{archive}.shown"


def _removals(differences: Iterable[Difference]) -> set[tuple[str, str]]:
    """Each picture and each value that would be lost, with its product's key."""
    return {
        (difference.key, lost)
        for difference in differences
        for lost in (
            *(["product"] if difference.is_removed and not difference.before.pictures else []),
            *(picture.digest for picture in difference.removed_pictures),
            *(f"{field.label}={field.old}" for field in difference.fields if field.old),
        )
    }


def _source(job: Job) -> dict[str, Any]:
    return {name: job.params.get(name, default) for name, default in SOURCE.items()}


def _preview_title(label: str, catalog: Catalog) -> str:
    return f"Preview {label} for {catalog.name}"
