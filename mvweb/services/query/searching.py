"""Answers a query from a catalogue's active index. Pages, API and commands all come here."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, facets
from mvweb.services.errors import BusyError
from mvweb.services.indexes import open_indexes, presets
from mvweb.services.query.result_rows import Result, grouped_results, result_of
from mvweb.services.storage.pictures import RECENT
from search.errors import InputError
from search.features import CachedStore
from search.fusion import Fusion
from search.images import HeldPhoto, Photo, require_modest
from search.imaging.crops import Box
from search.methods import DEFAULT_METHOD
from search.parallel import CORES
from search.pipeline.answer import Answer, Region
from search.pipeline.find_all import find_all
from search.pipeline.index import Index
from search.pipeline.query import Query
from search.stores.base import StoreError

MAX_PHOTOS = 16
MAX_QUERY_BYTES = 200_000_000
MAX_TOP = 1000
MAX_SEARCHES = 24

Reply = TypeVar("Reply")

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
    # Each of the answer's regions, with its product if it has one.
    regions: list[tuple[Region, Result | None]]

    @classmethod
    def of(cls, method: str, answer: Answer, top: int) -> "Found":
        regions = [(region, result_of(region.hit)) for region in answer.regions]
        groups = grouped_results(answer.hits)
        return cls(method, answer, groups, top, result_of(answer.hidden), regions)

    @property
    def results(self) -> list[Result]:
        return [result for group in self.groups for result in group][: self.top]


class Item(NamedTuple):
    """One of the objects that a search for all has found."""

    photo: int
    box: Box
    found: Found


class FoundAll(NamedTuple):
    # The answer for the likeliest of the items, or for the whole photos if there are none.
    first: Found
    items: list[Item]


def search(
    catalog: Catalog,
    photos: Sequence[Photo],
    method: str = DEFAULT_METHOD,
    fusion: str | None = None,
    top: int = 10,
    settings: Mapping[str, Any] | None = None,
    where: facets.Where = (),
    *,
    is_framed: bool = False,
    is_quick: bool = False,
) -> Found:
    """For photos of one thing. `Query` explains the flags."""
    chosen = check_options(fusion, top)
    query = replace(_query(catalog, photos, where), is_framed=is_framed, is_quick=is_quick)
    method, answer = _ask(catalog, method, settings, lambda index: index.rank(query, chosen, top))
    return Found.of(method, answer, top)


def search_all(
    catalog: Catalog,
    photos: Sequence[Photo],
    method: str = DEFAULT_METHOD,
    fusion: str | None = None,
    top: int = 10,
    settings: Mapping[str, Any] | None = None,
    where: facets.Where = (),
) -> FoundAll:
    """For photos of any number of things."""
    chosen, query = check_options(fusion, top), _query(catalog, photos, where)
    name, objects = _ask(
        catalog, method, settings, lambda index: find_all(index, query, chosen, top)
    )
    items = [Item(photo, box, Found.of(name, answer, top)) for photo, box, answer in objects]
    if not items:
        whole = search(catalog, photos, method, fusion, top, settings, where, is_framed=True)
        return FoundAll(whole, [])
    return FoundAll(max(items, key=lambda item: item.found.answer.score).found, items)


def _query(catalog: Catalog, photos: Sequence[Photo], where: facets.Where) -> Query:
    _check_count(len(photos))
    among = catalogs.ids_of(facets.matching(catalog, where)) if where else None
    query = Query.of(photos, among)
    return replace(query, store=CachedStore(query.store, RECENT))


def _ask(
    catalog: Catalog,
    method: str,
    settings: Mapping[str, Any] | None,
    question: Callable[[Index], Reply],
) -> tuple[str, Reply]:
    """The name of the method's index, and its reply."""
    method, settings = presets.resolve(catalog, method, settings or {})
    index = open_indexes.active_index(catalog, method)
    if settings:
        index = index.with_settings(settings)
    try:
        return method, question(index)
    except StoreError as error:
        logger.warning("Searching %s without Milvus until it is repaired: %s", catalog.name, error)
        open_indexes.queue_repair(catalog)
        return method, question(index.without_vector_stores())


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
    return list(map(HeldPhoto.of, photos, boxes)), boxes


def check_options(fusion: str | None, top: int) -> Fusion | None:
    if not 0 < top <= MAX_TOP:
        raise InputError(f"top must be between 1 and {MAX_TOP}")
    return Fusion.named(fusion) if fusion else None


def _check_count(photos: int) -> None:
    if not 0 < photos <= MAX_PHOTOS:
        raise InputError(f"A query needs 1 to {MAX_PHOTOS} photos, and this one has {photos}")
