"""From a source's entries to stored pictures. A link that has not changed is not downloaded."""

import hashlib
from collections.abc import Sequence

from django.conf import settings

from mvweb.models import Download
from mvweb.services.storage import pictures
from search.crops import cut_polygon
from search.errors import InputError
from search.images import Photo, decode
from search.parallel import CORES, on_all_cores
from search.sources.downloads import PARALLEL, Downloader
from search.sources.listing import Entry, Link


class Fetcher:
    """A dry run stores nothing, and takes a link that it has never seen for a new picture."""

    def __init__(self, is_dry_run: bool) -> None:
        self._is_dry_run = is_dry_run
        self._downloader = Downloader([host.lower() for host in settings.MVWEB.picture_hosts])
        # Many products can share a link.
        self._seen: dict[str, str | InputError] = {}

    def digests(self, entries: Sequence[Entry]) -> list[str | InputError]:
        sources = {_identity(entry): entry for entry in entries}
        links = [key for key, entry in sources.items() if isinstance(entry.file, Link)]
        known, fresh = Download.objects.in_bulk(links), list[Download]()

        def outcome(key: str) -> str | InputError:
            entry, seen = sources[key], self._seen.get(key)
            if isinstance(seen, InputError) or (seen and pictures.STORE.has(seen)):
                return seen
            try:
                if isinstance(entry.file, Link):
                    return self._download(key, entry, known.get(key), fresh)
                return self._keep(entry, entry.file.read())
            except InputError as error:
                return error

        outcomes = on_all_cores(outcome, sources, PARALLEL if links else CORES)
        found = dict(zip(sources, outcomes, strict=True))
        self._seen |= {key: found[key] for key in links}
        Download.objects.bulk_create(
            sorted(fresh, key=lambda row: row.link),
            update_conflicts=True,
            update_fields=["conditions", "picture"],
            unique_fields=["link"],
        )
        return [found[_identity(entry)] for entry in entries]

    def _download(
        self, key: str, entry: Entry, last: Download | None, fresh: list[Download]
    ) -> str:
        if last is None and self._is_dry_run:
            return key
        if last is None or not pictures.STORE.has(last.picture):
            last = Download(conditions={})
        got = self._downloader.fetch(entry.file.label, last.conditions)
        if got is None:
            return last.picture
        digest = self._keep(entry, got.photo)
        if not self._is_dry_run:
            fresh.append(Download(key, got.conditions, digest))
        return digest

    def _keep(self, entry: Entry, photo: Photo) -> str:
        photo = cut_polygon(photo, entry.polygon)
        if not self._is_dry_run:
            return pictures.keep(photo)
        if not pictures.STORE.has(photo.digest):
            decode(photo, at_least=1)
        return photo.digest


def _identity(entry: Entry) -> str:
    return hashlib.sha256(repr((entry.file, entry.polygon)).encode()).hexdigest()
