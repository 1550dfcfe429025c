"""Answers a query from a catalogue's active index. Pages, API and commands all come here."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from mvweb.models import Product
from mvweb.services.catalog import catalogs
from mvweb.services.errors import BusyError, NoIndexError
from mvweb.services.indexes import open_indexes, presets
from mvweb.services.query.lexicons import lexicon_of
from mvweb.services.query.question import MAX_TOP, Question, check_count
from mvweb.services.query.result_rows import Found, FoundAll, Item
from search.errors import InputError
from search.images import HeldPhoto, Photo, require_modest
from search.imaging.crops import Box
from search.methods import DEFAULT_METHOD
from search.parallel import CORES
from search.pipeline.answer import Answer
from search.pipeline.find_all import find_all
from search.pipeline.index import Index
from search.pipeline.query import Query
from search.pipeline.similar import similar
from search.stores.base import RestingError, StoreError
from search.words.ranking import by_photos_and_words, by_words

MAX_QUERY_BYTES = 200_000_000
MAX_SEARCHES = 24
# If variants leave too few places, so many times more products are ranked.
WIDENING = 6


logger = logging.getLogger(__name__)

_admitted, _working = threading.Semaphore(MAX_SEARCHES), threading.Semaphore(max(2, CORES))


def answer(question: Question) -> Found | FoundAll:
    return search_all(question) if question.wants_all else search(question)


def search(question: Question) -> Found:
    """For one thing, by its photos, by words, by both, or by a product that it is like."""
    question.check()
    query, count = question.query(), question.top
    liked = None if question.like is None else _liked(question, query)
    while True:
        method, ranking = _ranked(question, query, liked, count)
        found = Found.of(method, ranking, question.top, question.is_grouped, liked)
        is_exhausted = len(ranking.hits) < count or count == MAX_TOP
        if not question.is_grouped or len(found.places) == question.top or is_exhausted:
            return found
        count = min(count * WIDENING, MAX_TOP)


def search_all(question: Question) -> FoundAll:
    """For photos of any number of things."""
    question.check()
    query, fusion, top = (
        replace(question.query(), is_framed=False),
        question.chosen_fusion,
        question.top,
    )
    name, objects = _ask(question, lambda index: find_all(index, query, fusion, top))
    items = [
        Item(photo, box, Found.of(name, one, top, question.is_grouped))
        for photo, box, one in objects
    ]
    if not items:
        return FoundAll(search(replace(question, is_framed=True)), [])
    return FoundAll(max(items, key=lambda item: item.found.answer.score).found, items)


def _liked(question: Question, query: Query) -> Product:
    key = question.like or ""
    product = catalogs.find_product(question.catalog, key)
    if query.absent is not None and product.pk in query.absent:
        raise catalogs.no_product(question.catalog, key)
    return product


def _ranked(
    question: Question, query: Query, liked: Product | None, count: int
) -> tuple[str, Answer]:
    catalog, text = question.catalog, question.text
    if liked:
        return _ask(question, lambda index: similar(index, liked.pk, query, count))
    if not text:
        return _ask(question, lambda index: index.rank(query, question.chosen_fusion, count))
    lexicon = lexicon_of(catalog, question.is_public)
    if question.photos:
        return _ask(question, lambda index: by_photos_and_words(index, lexicon, text, query, count))
    if catalog.view_count:
        with suppress(NoIndexError):  # The words themselves can be found without an index.
            return _ask(question, lambda index: by_words(index, lexicon, text, query, count))
    return DEFAULT_METHOD, by_words(None, lexicon, text, query, count)


def _ask[Reply](question: Question, ask: Callable[[Index], Reply]) -> tuple[str, Reply]:
    """The name of the method's index, and its reply."""
    catalog = question.catalog
    method, settings = presets.resolve(catalog, question.method, question.settings)
    index = open_indexes.active_index(catalog, method)
    if settings:
        index = index.with_settings(settings)
    try:
        return method, ask(index)
    except StoreError as error:
        if not isinstance(error, RestingError):
            logger.warning("Searching %s without Milvus for now: %s", catalog.name, error)
            open_indexes.queue_repair(catalog)
        return method, ask(index.with_stores({}))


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
    check_count(len(uploads), is_needed=False)
    if len(crops) not in {0, len(uploads)}:
        raise InputError("Give one crop for each photo, and leave it empty for a whole photo")
    boxes = [Box.parse(crop) for crop in crops or [""] * len(uploads)]
    if sum(upload.size for upload in uploads) > MAX_QUERY_BYTES:
        raise InputError(f"A query's photos may have up to {MAX_QUERY_BYTES // 10**6} MB together")
    photos = [Photo.read(upload.name, upload) for upload in uploads]
    for photo in photos:
        require_modest(photo)
    return list(map(HeldPhoto.of, photos, boxes, strict=True)), boxes
