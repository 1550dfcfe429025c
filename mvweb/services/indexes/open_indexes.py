"""The indexes that this process has open, kept in step with the database."""

import threading
from collections import defaultdict
from dataclasses import dataclass

from cachetools import Cache, LRUCache
from django.db.models import QuerySet

from mvweb.models import ActiveIndex, Catalog, View
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import rosters
from mvweb.services.catalog.catalogs import count_among, require_views
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import index_files, presets
from search.errors import InputError
from search.methods import DEFAULT_METHOD
from search.pipeline.index import Index


@dataclass(frozen=True)
class _Opened:
    version: str
    state: object
    index: Index


_guard = threading.Lock()
_openers: dict[int, threading.RLock] = defaultdict(threading.RLock)
# By the id of the index's row.
_opened: LRUCache[int, _Opened] = LRUCache(16)


def active_index(catalog: Catalog, method: str) -> Index:
    """The index as the database has it now, less any views that have been removed."""
    with _guard:
        opener = _openers[catalog.pk]
    with opener:  # After a change, one thread opens the index for all.
        row = _active_row(catalog, method)
        with _guard:
            opened = _opened.get(row.pk)
        if opened is None or opened.state != _state(row):
            try:
                opened = _open(row, opened)
            except NoIndexError as error:
                if _active_row(catalog, method).updated != row.updated:
                    return active_index(catalog, method)  # A new version has replaced its files.
                queue_repair(catalog)
                raise NoIndexError(f"{error}. It is being rebuilt; try again shortly.") from error
            with _guard:
                _opened[row.pk] = opened
    if not len(opened.index.layout):
        raise _why_no_index(catalog, method)
    return opened.index


def close_unused() -> None:
    """Let go of the indexes that have been deleted or fitted again, and so of their files."""
    with _guard:
        # The base class reads an entry without counting that as a use.
        held = {pk: Cache.__getitem__(_opened, pk) for pk in _opened}
    rows = ActiveIndex.objects.filter(pk__in=held, view_count__gt=0)
    versions = dict(rows.values_list("pk", "version"))
    with _guard:
        for pk, opened in held.items():
            if versions.get(pk) != opened.version:
                _opened.pop(pk, None)


def close_all() -> None:
    with _guard:
        _opened.clear()


def _open(row: ActiveIndex, former: _Opened | None) -> _Opened:
    live = rosters.view_ids(row.catalog)
    index = index_files.open_index(row, live.numbers, live.products)
    index.register = rosters.register(row.catalog)
    if former and former.version == row.version:
        index.summaries = former.index.summaries
    return _Opened(row.version, _state(row), index)


def usable(catalog: Catalog) -> QuerySet[ActiveIndex]:
    return catalog.indexes.filter(view_count__gt=0, format=index_files.FORMAT)


def unsearchable_pictures(catalog: Catalog, method: str = DEFAULT_METHOD) -> int:
    """How many of the catalogue's pictures the method's index does not have yet."""
    row = catalog.indexes.filter(method=method).first()
    if row is None:
        return catalog.view_count
    return count_among(catalog, View.objects.filter(pk__gt=index_files.last_view(row)))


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
