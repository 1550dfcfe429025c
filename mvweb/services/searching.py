"""Answers a query from a catalogue's active index. Pages, API and commands all come here."""

import copy
import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cachetools import LRUCache

from mvweb.models import ActiveIndex, Catalog, Product, View
from mvweb.models.job import ACTIVE
from mvweb.services import index_files, jobs, presets
from mvweb.services.catalogs import require_views, views_of
from mvweb.services.errors import NoIndexError
from search.arrays import Arrays
from search.corpus import Extractor
from search.errors import InputError
from search.fusion import Fusion
from search.images import Photo
from search.index import Hit, Index, Ranking
from search.methods import DEFAULT_METHOD
from search.stores.base import StoreError

MAX_PHOTOS = 16
MAX_TOP = 1000
RECENT_FEATURE_BYTES = 64 << 20

logger = logging.getLogger(__name__)

_guard = threading.Lock()
_loaded: LRUCache[int, tuple[object, Index[Any, Any]]] = LRUCache(16)
# Adding another angle sends the earlier photos again, and they are not encoded again.
_recent: LRUCache[tuple[str, str], Arrays] = LRUCache(
    RECENT_FEATURE_BYTES, lambda features: sum(array.nbytes for array in features.values())
)


@dataclass(frozen=True)
class Result:
    hit: Hit
    product: Product
    views: list[View]  # The best one first.


@dataclass(frozen=True)
class Answer:
    method: str
    fusion: Fusion
    ranking: Ranking
    results: list[Result]


def search(
    catalog: Catalog,
    photos: Sequence[Photo],
    method: str = DEFAULT_METHOD,
    fusion: str | None = None,
    top: int = 10,
    settings: Mapping[str, Any] | None = None,
) -> Answer:
    _check_count(len(photos))
    check_options(fusion, top)
    method, settings = presets.resolve(catalog, method, settings or {})
    index = active_index(catalog, method)
    if settings:
        index = index.with_settings(settings)
    chosen = Fusion.named(fusion) if fusion else index.fusion
    encoded = [index.prepare(one) for one in _features(index.method.query_extractor(), photos)]
    try:
        ranking = index.rank(encoded, chosen, top)
    except StoreError as error:
        logger.warning("Searching %s without Milvus until it is repaired: %s", catalog.name, error)
        _queue_repair(catalog)
        exact = copy.copy(index)
        exact.stores = {}
        ranking = exact.rank(encoded, chosen, top)
    return Answer(method, chosen, ranking, _results(ranking.hits))


def read_uploads(uploads: Sequence[Any]) -> list[Photo]:
    _check_count(len(uploads))
    return [Photo.read(upload.name, upload) for upload in uploads]


def check_options(fusion: str | None, top: int) -> None:
    if fusion:
        Fusion.named(fusion)
    if not 0 < top <= MAX_TOP:
        raise InputError(f"top must be between 1 and {MAX_TOP}")


def active_index(catalog: Catalog, method: str) -> Index[Any, Any]:
    """The index as the database has it now, less any views that have been removed."""
    row = _active_row(catalog, method)
    state = (row.catalog.uid, row.updated, row.catalog.revision)
    with _guard:
        loaded_state, index = _loaded.get(row.pk, (None, None))
    if index is None or loaded_state != state:
        live = np.fromiter(views_of(catalog).values_list("pk", flat=True), np.int64)
        try:
            index = index_files.open_index(row, live)
        except NoIndexError as error:
            if _active_row(catalog, method).updated != row.updated:
                return active_index(catalog, method)  # A new version has just replaced its files.
            _queue_repair(catalog)
            raise NoIndexError(f"{error}, and is being rebuilt. Try again shortly.") from error
        with _guard:
            _loaded[row.pk] = state, index
    if not len(index.layout):
        raise _why_no_index(catalog, method)
    return index


def _check_count(photos: int) -> None:
    if not 0 < photos <= MAX_PHOTOS:
        raise InputError(f"A query needs 1 to {MAX_PHOTOS} photos, and this one has {photos}")


def _active_row(catalog: Catalog, method: str) -> ActiveIndex:
    rows = ActiveIndex.objects.select_related("catalog")
    row = rows.filter(catalog=catalog, method=method).first()
    if row is None:
        presets.configured(catalog, method, {})
        raise _why_no_index(catalog, method)
    return row


def _why_no_index(catalog: Catalog, method: str) -> InputError:
    require_views(catalog)
    busy = catalog.jobs.filter(state__in=ACTIVE).exists()
    advice = "Wait for its job to end" if busy else "Build it on the catalogue's page"
    return NoIndexError(f"{catalog.name} has no {method} index yet. {advice}.")


def _queue_repair(catalog: Catalog) -> None:
    if not catalog.jobs.filter(kind="index", state__in=ACTIVE).exists():
        jobs.send(jobs.create_index_update(catalog))


def _features(extractor: Extractor, photos: Sequence[Photo]) -> list[Arrays]:
    with _guard:
        known = {photo.digest: _recent.get((extractor.key, photo.digest)) for photo in photos}
    new = {photo.digest: photo for photo in photos if known[photo.digest] is None}
    fresh = dict(zip(new, extractor.extract(list(new.values())), strict=True))
    with _guard:
        _recent.update({(extractor.key, digest): one for digest, one in fresh.items()})
    return [known[photo.digest] or fresh[photo.digest] for photo in photos]


def _results(hits: list[Hit]) -> list[Result]:
    products = Product.objects.prefetch_related("views").in_bulk([hit.product for hit in hits])
    return [
        Result(hit, product, _best_first(views, hit.best_view))
        for hit in hits
        if (product := products.get(hit.product)) and (views := list(product.views.all()))
    ]


def _best_first(views: list[View], best: int) -> list[View]:
    return sorted(views, key=lambda view: view.pk != best)
