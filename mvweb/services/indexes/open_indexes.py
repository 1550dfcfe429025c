"""The indexes that this process has open, kept in step with the database."""

import threading
from collections import defaultdict

from cachetools import LRUCache
from django.db.models import QuerySet

from mvweb.models import ActiveIndex, Catalog
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import facets
from mvweb.services.catalog.catalogs import ids_of, require_views, view_ids, views_of
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import index_files, presets
from search.errors import InputError
from search.methods import DEFAULT_METHOD
from search.pipeline.index import Index

_guard = threading.Lock()
_openers: dict[int, threading.RLock] = defaultdict(threading.RLock)
_loaded: LRUCache[int, tuple[object, Index]] = LRUCache(16)


def active_index(catalog: Catalog, method: str) -> Index:
    """The index as the database has it now, less any views that have been removed."""
    with _guard:
        opener = _openers[catalog.pk]
    with opener:  # After a change, one thread opens the index for all.
        row = _active_row(catalog, method)
        with _guard:
            loaded_state, index = _loaded.get(row.pk, (None, None))
        if index is None or loaded_state != _state(row):
            try:
                pictured = catalog.products.filter(pk__in=views_of(catalog).values("product"))
                index = index_files.open_index(row, view_ids(catalog), ids_of(pictured))
            except NoIndexError as error:
                if _active_row(catalog, method).updated != row.updated:
                    return active_index(catalog, method)  # A new version has replaced its files.
                queue_repair(catalog)
                raise NoIndexError(f"{error}. It is being rebuilt; try again shortly.") from error
            index.register = facets.register_of(catalog)
            with _guard:
                _loaded[row.pk] = _state(row), index
    if not len(index.layout):
        raise _why_no_index(catalog, method)
    return index


def usable(catalog: Catalog) -> QuerySet[ActiveIndex]:
    return catalog.indexes.filter(view_count__gt=0, format=index_files.FORMAT)


def unsearchable_pictures(catalog: Catalog, method: str = DEFAULT_METHOD) -> int:
    """How many of the catalogue's pictures the method's index does not have yet."""
    row = catalog.indexes.filter(method=method).first()
    if row is None:
        return catalog.view_count
    return views_of(catalog).filter(pk__gt=index_files.last_view(row)).count()


def queue_repair(catalog: Catalog) -> None:
    if not catalog.jobs.filter(kind="index", state__in=ACTIVE).exists():
        jobs.create_index_update(catalog, is_sent=True)


def _state(row: ActiveIndex) -> object:
    return row.catalog.uid, row.updated, row.catalog.edits, index_files.sizes(row)


def _active_row(catalog: Catalog, method: str) -> ActiveIndex:
    rows = ActiveIndex.objects.select_related("catalog")
    row = rows.filter(catalog=catalog, method=method).first()
    if row is None or not row.segments:
        presets.configured(catalog, method, {})
        raise _why_no_index(catalog, method)
    return row


def _why_no_index(catalog: Catalog, method: str) -> InputError:
    require_views(catalog)
    busy = catalog.jobs.filter(state__in=ACTIVE).exists()
    advice = "Wait for its job to end" if busy else "Build it on the catalogue's page"
    return NoIndexError(f"{catalog.name} has no {method} index yet. {advice}.")
