"""Stores a source's pictures without touching any catalogue. Unchanged links are skipped."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from mvweb.models import Download
from mvweb.services.catalog.contents import MAX_KEY
from mvweb.services.storage import pictures
from search.corpus import Progress
from search.errors import InputError
from search.images import Photo, decode
from search.imaging.crops import cut_polygon
from search.parallel import CORES, batched
from search.sources.downloads import PARALLEL, Downloader, without_date
from search.sources.listing import Entry, Link

BATCH = 512
LONG_KEY = f"its product's key has over {MAX_KEY} characters"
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
    progress.stage("Reading pictures", len(entries))
    return list(_Stager(entries, is_preview).run(progress))


def downloader() -> Downloader:
    return Downloader([host.lower() for host in settings.MVWEB.picture_hosts])


class _Stager:
    def __init__(self, entries: Sequence[Entry], is_preview: bool) -> None:
        self._entries, self._is_preview = entries, is_preview
        self._downloader = downloader()
        has_links = any(isinstance(entry.file, Link) for entry in entries)
        self._threads = PARALLEL if has_links else CORES
        self._known: dict[str, Download] = {}
        for batch in batched(entries, BATCH) if has_links and Download.objects.exists() else ():
            links = [_identity(entry) for entry in batch if isinstance(entry.file, Link)]
            self._known |= Download.objects.in_bulk(links)
        self._links_giving = Counter(row.picture for row in self._known.values())
        self._outcomes: dict[str, Outcome] = {}

    def run(self, progress: Progress) -> Iterator[Outcome]:
        pool = ThreadPoolExecutor(self._threads)
        try:
            for batch in batched(self._entries, BATCH):
                settled = list(map(self._without_fetching, batch))
                identities = {
                    at: _identity(batch[at]) for at, outcome in enumerate(settled) if not outcome
                }
                wanted = {
                    identity: batch[at]
                    for at, identity in identities.items()
                    if identity not in self._outcomes
                }
                progress.advance(len(batch) - len(wanted))
                self._fetch_all(pool, wanted, progress)
                for at, outcome in enumerate(settled):
                    yield outcome or self._outcomes[identities[at]]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _without_fetching(self, entry: Entry) -> Outcome | None:
        file = entry.file
        if len(entry.product) > MAX_KEY:
            return InputError(f"{file.label}: {LONG_KEY}")
        is_previewed_link = self._is_preview and isinstance(file, Link)
        if is_previewed_link and not (self._known and _identity(entry) in self._known):
            return f"{file.label} {entry.polygon}" if entry.polygon else file.label
        return None

    def _fetch_all(self, pool: Executor, entries: dict[str, Entry], progress: Progress) -> None:
        pending = {pool.submit(self._fetch, *wanted): wanted[0] for wanted in entries.items()}
        while pending:
            finished, _ = wait(pending, SAVE_SECONDS)
            fetched = {pending.pop(future): future.result() for future in finished}
            self._save(list(fetched.values()))
            self._outcomes |= {identity: one.outcome for identity, one in fetched.items()}
            progress.advance(len(finished))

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

    def _fetch(self, identity: str, entry: Entry) -> _Fetched:
        try:
            if isinstance(entry.file, Link):
                return self._download(identity, entry, entry.file)
            return self._keep(entry, entry.file.read())
        except InputError as error:
            # A dead link is remembered too, so that the next preview tries it.
            is_first_try = isinstance(entry.file, Link) and identity not in self._known
            return _Fetched(error, download=Download(identity, {}, "") if is_first_try else None)

    def _download(self, identity: str, entry: Entry, link: Link) -> _Fetched:
        last = self._known.get(identity) or Download(identity, {}, "")
        got = self._downloader.fetch(link, self._conditions(last))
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
