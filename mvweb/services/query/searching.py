"""Answers a query from a catalogue's active index. Pages, API and commands all come here."""

import copy
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import LRUCache

from mvweb.models import Catalog
from mvweb.services.catalog import facets
from mvweb.services.errors import BusyError
from mvweb.services.indexes import presets, serving
from mvweb.services.query.arranging import Result, arranged, named_by
from search.arrays import Arrays
from search.auto.verdict import contradicts_code
from search.barcodes import CodeReader
from search.corpus import Extractor
from search.crops import Box
from search.errors import InputError
from search.fusion import Fusion
from search.images import Photo, require_modest
from search.index import Index, Ranking, Verdict
from search.methods import DEFAULT_METHOD
from search.parallel import CORES, on_all_cores
from search.stores.base import StoreError

MAX_PHOTOS, MAX_TOP, MAX_SEARCHES = 16, 1000, 24
MAX_QUERY_BYTES = 200_000_000
RECENT_FEATURE_BYTES = 32 << 20

logger = logging.getLogger(__name__)

_guard = threading.Lock()
_admitted, _working = threading.Semaphore(MAX_SEARCHES), threading.Semaphore(max(2, CORES))
# Adding another angle sends the earlier photos again, and they are not encoded again.
_recent: LRUCache[tuple[str, str], Arrays] = LRUCache(
    RECENT_FEATURE_BYTES, lambda features: 1000 + sum(one.nbytes for one in features.values())
)


@dataclass(frozen=True)
class Answer:
    method: str
    fusion: Fusion
    results: list[Result]
    verdict: Verdict | None
    confidence: float | None


def search(
    catalog: Catalog,
    photos: Sequence[Photo],
    method: str = DEFAULT_METHOD,
    fusion: str | None = None,
    top: int = 10,
    settings: Mapping[str, Any] | None = None,
    where: facets.Where = (),
    all_twins: bool = False,
) -> Answer:
    """With `all_twins`, a group of twins counts as one of the `top`."""
    _check_count(len(photos))
    check_options(fusion, top)
    method, settings = presets.resolve(catalog, method, settings or {})
    index = serving.active_index(catalog, method)
    if settings:
        index = index.with_settings(settings)
    chosen = Fusion.named(fusion) if fusion else index.fusion
    allowed = facets.matching(catalog, where)
    among = np.fromiter(allowed.values_list("pk", flat=True), np.int64) if where else None
    encoded = index.encode_by(_features, photos)
    ranking = _ranked(catalog, index, encoded, chosen, top, among)

    scanned = _features(CodeReader(), photos) if facets.has_codes(catalog) else []
    named = named_by(catalog, allowed, [code for one in scanned for code in one["codes"].tolist()])
    verdict, confidence, is_contradicted = ranking.verdict, ranking.confidence, False
    if verdict and named:
        coded = _ranked(catalog, index, encoded, chosen, 1, np.array(list(named)))
        is_contradicted = bool(coded.hits) and contradicts_code(ranking.score, coded.score)
    results = arranged(catalog, allowed, ranking.hits, named, top, is_contradicted)
    if is_contradicted:
        verdict = "uncertain"
    elif verdict and named:
        verdict, confidence = "uncertain" if len(named) > 1 else "match", 1.0
    elif verdict == "match" and (not results or results[0].twin_group):
        verdict = "uncertain"
    return Answer(method, chosen, results if all_twins else results[:top], verdict, confidence)


def _ranked(catalog: Catalog, index: Index[Any, Any], *arguments: Any) -> Ranking:
    try:
        return index.rank(*arguments)
    except StoreError as error:
        logger.warning("Searching %s without Milvus until it is repaired: %s", catalog.name, error)
        serving.queue_repair(catalog)
        exact = copy.copy(index)
        exact.stores = {}
        return exact.rank(*arguments)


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


def _features(extractor: Extractor, photos: Sequence[Photo]) -> list[Arrays]:
    with _guard:
        known = {photo.digest: _recent.get((extractor.key, photo.digest)) for photo in photos}
    new = {photo.digest: photo for photo in photos if known[photo.digest] is None}
    fresh = dict(zip(new, extractor.extract(list(new.values())), strict=True))
    with _guard:
        _recent.update({(extractor.key, digest): one for digest, one in fresh.items()})
    return [known[photo.digest] or fresh[photo.digest] for photo in photos]
