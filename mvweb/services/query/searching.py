"""Answers a query from a catalogue's active index. Pages, API and commands all come here."""

import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, facets
from mvweb.services.errors import BusyError
from mvweb.services.indexes import open_indexes, presets
from mvweb.services.query.result_rows import Result, grouped_results
from mvweb.services.storage.pictures import RECENT
from search.errors import InputError
from search.features import CachedStore, MemoryStore
from search.fusion import Fusion
from search.images import Photo, require_modest
from search.imaging.crops import Box
from search.methods import DEFAULT_METHOD
from search.parallel import CORES, on_all_cores
from search.pipeline.answer import Answer
from search.pipeline.query import Query
from search.stores.base import StoreError

MAX_PHOTOS = 16
MAX_QUERY_BYTES = 200_000_000
MAX_TOP = 1000
MAX_SEARCHES = 24

logger = logging.getLogger(__name__)

_admitted, _working = threading.Semaphore(MAX_SEARCHES), threading.Semaphore(max(2, CORES))


@dataclass(frozen=True)
class Found:
    """The library's answer, with the catalogue's rows for its hits."""

    method: str
    answer: Answer
    # Twins are one group.
    groups: list[list[Result]]
    top: int
    # The good match that the filter left out.
    hidden: Result | None

    @property
    def results(self) -> list[Result]:
        return [result for group in self.groups for result in group][: self.top]


def search(
    catalog: Catalog,
    photos: Sequence[Photo],
    method: str = DEFAULT_METHOD,
    fusion: str | None = None,
    top: int = 10,
    settings: Mapping[str, Any] | None = None,
    where: facets.Where = (),
) -> Found:
    _check_count(len(photos))
    check_options(fusion, top)
    method, settings = presets.resolve(catalog, method, settings or {})
    index = open_indexes.active_index(catalog, method)
    if settings:
        index = index.with_settings(settings)
    among = catalogs.ids_of(facets.matching(catalog, where)) if where else None
    store = CachedStore(MemoryStore(photos), RECENT)
    query = Query(tuple(photo.digest for photo in photos), store, among)
    chosen = Fusion.named(fusion) if fusion else None
    try:
        answer = index.rank(query, chosen, top)
    except StoreError as error:
        logger.warning("Searching %s without Milvus until it is repaired: %s", catalog.name, error)
        open_indexes.queue_repair(catalog)
        answer = index.without_vector_stores().rank(query, chosen, top)
    hidden = grouped_results([answer.hidden]) if answer.hidden else []
    return Found(
        method, answer, grouped_results(answer.hits), top, hidden[0][0] if hidden else None
    )


@contextmanager
def turn() -> Iterator[None]:
    """A few searches run, some more wait, and the rest are refused at once."""
    if not _admitted.acquire(blocking=False):
        raise BusyError("The server is busy with other searches. Try again in a moment.")
    try:
        with _working:
            yield
    finally:
        _admitted.release()


def read_uploads(uploads: Sequence[Any], crops: Sequence[str]) -> tuple[list[Photo], list[Box]]:
    """The photos as they are cropped, and their boxes."""
    _check_count(len(uploads))
    if len(crops) not in {0, len(uploads)}:
        raise InputError("Give one crop for each photo, and leave it empty for a whole photo")
    boxes = [Box.parse(crop) for crop in crops or [""] * len(uploads)]
    if sum(upload.size for upload in uploads) > MAX_QUERY_BYTES:
        raise InputError(f"A query's photos may have up to {MAX_QUERY_BYTES // 10**6} MB together")
    photos = [Photo.read(upload.name, upload) for upload in uploads]
    for photo in photos:
        require_modest(photo)
    if any(crops):
        photos = on_all_cores(lambda pair: Box.cut(*pair), zip(boxes, photos, strict=True))
    return photos, boxes


def check_options(fusion: str | None, top: int) -> None:
    if fusion:
        Fusion.named(fusion)
    if not 0 < top <= MAX_TOP:
        raise InputError(f"top must be between 1 and {MAX_TOP}")


def _check_count(photos: int) -> None:
    if not 0 < photos <= MAX_PHOTOS:
        raise InputError(f"A query needs 1 to {MAX_PHOTOS} photos, and this one has {photos}")
