"""Stores a source's pictures without touching any catalogue. Unchanged links are skipped."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from mvweb.models import Download
from mvweb.services.catalog.contents import MAX_KEY, NEW_LINK
from mvweb.services.storage import pictures
from search.corpus import Progress
from search.errors import InputError
from search.images import Photo, decode
from search.imaging.crops import cut_polygon
from search.parallel import CORES, batched
from search.sources.downloads import PARALLEL, Downloader, without_date
from search.sources.listing import Entry, Link

BATCH = 512
SAVE_SECONDS = 0.5
# The pictures of an import that was killed, cancelled or refused wait this long for another try.
STAGED_FOR = timedelta(days=7)

# A picture's digest, or why there is none.
Outcome = str | InputError


class _Fetched(NamedTuple):
    outcome: Outcome
    is_new_file: bool = False
    # What to remember of its link, if that has changed.
    download: Download | None = None


def stage(entries: Sequence[Entry], progress: Progress, is_preview: bool) -> list[Outcome]:
    """An outcome for each entry. The caller holds `garbage.paused`.

    A preview stores nothing, and does not ask for a link that no import has tried yet.
    """
    identities = [_identity(entry) for entry in entries]
    wanted = {
        identity: entry
        for identity, entry in zip(identities, entries, strict=True)
        if len(entry.product) <= MAX_KEY
    }
    progress.stage("Reading pictures", len(wanted))
    outcomes = _Stager(wanted, is_preview).run(progress)
    return [
        outcomes[identity]
        if len(entry.product) <= MAX_KEY
        else InputError(f"{entry.file.label}: its product's key has over {MAX_KEY} characters")
        for identity, entry in zip(identities, entries, strict=True)
    ]


class _Stager:
    def __init__(self, entries: dict[str, Entry], is_preview: bool) -> None:
        self._entries, self._is_preview = entries, is_preview
        self._downloader = Downloader([host.lower() for host in settings.MVWEB.picture_hosts])
        links = [identity for identity, entry in entries.items() if isinstance(entry.file, Link)]
        self._threads = PARALLEL if links else CORES
        self._known = Download.objects.in_bulk(links)
        self._links_giving = Counter(row.picture for row in self._known.values())

    def run(self, progress: Progress) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        pool = ThreadPoolExecutor(self._threads)
        try:
            for identities in batched(list(self._entries), BATCH):
                pending = {pool.submit(self._fetch, identity): identity for identity in identities}
                while pending:
                    finished, _ = wait(pending, SAVE_SECONDS)
                    fetched = {pending.pop(future): future.result() for future in finished}
                    self._save(list(fetched.values()))
                    outcomes |= {identity: one.outcome for identity, one in fetched.items()}
                    progress.advance(len(finished))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return outcomes

    def _save(self, fetched: list[_Fetched]) -> None:
        """Note what has been stored, so that it is not fetched again, nor kept for ever."""
        new_files = [str(one.outcome) for one in fetched if one.is_new_file]
        downloads = [one.download for one in fetched if one.download]
        if self._is_preview or not (new_files or downloads):
            return
        with transaction.atomic():
            pictures.free(new_files, after=STAGED_FOR)
            Download.objects.bulk_create(
                sorted(downloads, key=lambda row: row.link),
                update_conflicts=True,
                update_fields=["conditions", "picture", "has_changed"],
                unique_fields=["link"],
            )

    def _fetch(self, identity: str) -> _Fetched:
        entry = self._entries[identity]
        try:
            if isinstance(entry.file, Link):
                return self._download(identity, entry)
            return self._keep(entry, entry.file.read())
        except InputError as error:
            # A dead link is remembered too, so that the next preview tries it.
            is_first_try = isinstance(entry.file, Link) and identity not in self._known
            return _Fetched(error, download=Download(identity, {}, "") if is_first_try else None)

    def _download(self, identity: str, entry: Entry) -> _Fetched:
        if identity not in self._known and self._is_preview:
            return _Fetched(NEW_LINK + identity)
        last = self._known.get(identity) or Download(identity, {}, "")
        got = self._downloader.fetch(entry.file.label, self._conditions(last))
        if got is None:
            return _Fetched(last.picture)
        kept = self._keep(entry, got.photo)
        digest = str(kept.outcome)
        has_changed = last.has_changed or last.picture not in {"", digest}
        return kept._replace(download=Download(identity, got.conditions, digest, has_changed))

    def _conditions(self, last: Download) -> dict[str, str]:
        if not (last.picture and pictures.STORE.has(last.picture)):
            return {}
        # A placeholder's date is later than the real picture's, and would hide its return.
        may_be_placeholder = last.has_changed or self._links_giving[last.picture] > 1
        return without_date(last.conditions) if may_be_placeholder else last.conditions

    def _keep(self, entry: Entry, photo: Photo) -> _Fetched:
        photo = cut_polygon(photo, entry.polygon)
        if pictures.STORE.has(photo.digest):
            return _Fetched(photo.digest)
        if self._is_preview:
            decode(photo, at_least=1)
            return _Fetched(photo.digest)
        return _Fetched(pictures.keep(photo), is_new_file=True)


def _identity(entry: Entry) -> str:
    return hashlib.sha256(repr((entry.file, entry.polygon)).encode()).hexdigest()
