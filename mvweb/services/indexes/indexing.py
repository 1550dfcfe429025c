"""Brings an index up to date: by appending to it, or by fitting a new version beside it."""

import contextlib
import uuid
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from mvweb.models import ActiveIndex, Catalog, Job
from mvweb.models import View as ViewRow
from mvweb.services import jobs
from mvweb.services.catalog import rosters
from mvweb.services.catalog.catalogs import require_views
from mvweb.services.indexes import index_files, presets, vector_stores
from mvweb.services.indexes.extraction import extract_missing
from mvweb.services.storage.locks import lock
from mvweb.services.storage.pictures import STORE
from search.arrays import Array, is_among
from search.corpus import Corpus, Name, Progress, View
from search.errors import InputError
from search.methods import DEFAULT_METHOD
from search.parallel import batched
from search.pipeline.index import Index
from search.pipeline.method import REFIT_SHARE
from search.records import Record

# A segment is held in memory while it is described, at up to 13 kB a view.
VIEWS_PER_SEGMENT = 100_000
IDS_PER_QUERY = 5000


def corpus_views(catalog: Catalog, ids: Array | None = None) -> list[View]:
    """All of the catalogue's, or those of them that have these ids, in order of id."""
    wanted = np.sort(rosters.view_ids(catalog).numbers if ids is None else ids).tolist()
    name_of = cache(Name)  # A product's views share one.
    fields = (
        *("pk", "product", "picture", "is_confirmed"),
        *("product__key", "product__name", "product__category"),
    )
    return [
        View(pk, product, picture, name_of(name or key, category), is_confirmed)
        for some in batched(wanted, IDS_PER_QUERY)
        for pk, product, picture, is_confirmed, key, name, category in (
            ViewRow.objects.filter(pk__in=some).order_by("pk").values_list(*fields)
        )
    ]


def create_job(
    catalog: Catalog, name: str, settings: Mapping[str, Any] | None = None, reset: bool = False
) -> Job:
    """The index keeps those of its saved settings that are not given, unless they are `reset`."""
    name, given = presets.resolve(catalog, name, settings or {})
    row = None if reset else catalog.indexes.filter(method=name).first()
    overrides = (row.overrides if row else {}) | given if given or reset else None
    method = presets.configured(catalog, name, overrides or {})
    if overrides:
        stored = presets.stored(method)  # It has the networks' paths as absolute ones.
        overrides |= {key: stored[key] for key in presets.NETWORKS if key in overrides}
    require_views(catalog)
    title = f"Build the {name} index of {catalog.name}"
    return jobs.create("index", title, catalog, method=name, overrides=overrides)


def queue_rebuilds() -> None:
    """Have the indexes of an earlier release built again, from their cached features."""
    outdated = ActiveIndex.objects.filter(view_count__gt=0).exclude(format=index_files.FORMAT)
    for catalog in Catalog.objects.filter(indexes__in=outdated).distinct():
        jobs.create_index_update(catalog, is_sent=True)


def update_all(catalog: Catalog, progress: Progress) -> None:
    for name in dict.fromkeys([DEFAULT_METHOD, *catalog.indexes.values_list("method", flat=True)]):
        update(catalog, name, progress)


def update(
    catalog: Catalog, name: str, progress: Progress, overrides: Mapping[str, Any] | None = None
) -> None:
    """Without `overrides`, the index keeps those that it has."""
    # The slow part comes before the lock, so that a small change never waits behind a large one.
    plan = _Plan(catalog, name, overrides)
    pictures = [view.picture for view in plan.to_describe]
    extract_missing(name, plan.method, pictures, progress)
    for views in batched(plan.to_describe, VIEWS_PER_SEGMENT):
        plan.method.preload(Corpus(views, STORE, progress))

    with lock(f"index-{catalog.uid.hex}-{name}"):
        _Plan(catalog, name, overrides).carry_out(progress)
    plan.method.equip(progress)  # It comes last, so that it never delays the index.


class _Plan:
    def __init__(self, catalog: Catalog, name: str, overrides: Mapping[str, Any] | None) -> None:
        self.row = catalog.indexes.filter(method=name).first() or ActiveIndex(
            catalog=catalog, method=name
        )
        if overrides is not None:
            self.row.overrides = dict(overrides)
        self.method = presets.configured(catalog, name, self.row.overrides)
        self.live = rosters.view_ids(catalog).numbers
        self.current, wanted = self._appendable()
        self.to_describe = corpus_views(catalog, wanted)

    def _appendable(self) -> tuple[Index | None, Array]:
        """The index, if it can stay, and the views that it lacks or has out of date."""
        if self.row.pk is None:
            return None, self.live
        with contextlib.suppress(InputError):  # Its files or its encoder are gone.
            index = index_files.open_index(self.row, self.live)
            if index.method.index_settings() != self.method.index_settings():
                return None, self.live
            outdated = self.live[:0]
            if self.method.reads_names:
                outdated = index.layout.renamed(*rosters.name_tags(self.row.catalog))
            fitted = index.segments[: self.row.fitted_segments]
            fitted_on = np.concatenate([segment.members.views for segment in fitted])
            remaining = np.count_nonzero(is_among(fitted_on, self.live))
            changed = len(fitted_on) + len(self.live) - 2 * remaining + len(outdated)
            if changed < REFIT_SHARE * len(fitted_on):
                missing = self.live[~is_among(self.live, index.layout.views)]
                return index, np.append(missing, outdated)
        return None, self.live

    def carry_out(self, progress: Progress) -> None:
        row = self.row
        if not (self.current or self.to_describe):
            index_files.clear(row)
            return
        progress.stage(f"Building the {row.method} index")
        if self.current and self._needs_refit(self.current, progress):
            self.current, self.to_describe = None, corpus_views(row.catalog, self.live)
        if self.current:
            self._append(self.current, progress)
        else:
            self._fit(progress)
        row.settings, row.view_count = presets.stored(self.method), len(self.live)
        touched = self._touched_products(self.current) if self.current else None
        index = index_files.open_index(row, self.live)
        vector_stores.fill(row, index, touched, progress)
        progress.stage(f"Switching to the new {row.method} index")  # The last chance to cancel.
        row.save()
        index_files.delete_unused(row, uses_milvus=bool(index.store_kinds))

    def _needs_refit(self, index: Index, progress: Progress) -> bool:
        contents, fitted = index.contents, self.row.fitted_segments
        added = Corpus(self.to_describe, STORE, progress)
        return self.method.needs_refit(contents[:fitted], contents[fitted:], added)

    def _fit(self, progress: Progress) -> None:
        row = self.row
        fitted = self.method.fit(Corpus(self.to_describe, STORE, progress))
        row.fitted = index_files.save(row, fitted.to_arrays())
        row.segments = self._saved_segments(fitted, self.to_describe, progress)
        row.format, row.extractor = index_files.FORMAT, self.method.extractor().key
        row.version, row.stored_rows = uuid.uuid4().hex[:12], {}
        row.fitted_segments = len(row.segments)

    def _append(self, index: Index, progress: Progress) -> None:
        if not self.to_describe:
            return
        # Taking in trailing segments that are no larger keeps their number logarithmic.
        ids, kept = np.array([view.id for view in self.to_describe]), len(index.segments)
        while kept > self.row.fitted_segments:
            if len(last := index.segments[kept - 1].members.views) > len(ids):
                break
            ids, kept = np.union1d(ids, last), kept - 1
        if views := corpus_views(self.row.catalog, ids):  # They may all have been removed since.
            added = self._saved_segments(index.fitted, views, progress)
            self.row.segments = [*self.row.segments[:kept], *added]

    def _saved_segments(
        self, fitted: Record, views: Sequence[View], progress: Progress
    ) -> list[dict[str, str]]:
        corpora = (Corpus(some, STORE, progress) for some in batched(views, VIEWS_PER_SEGMENT))
        return [
            index_files.save_segment(self.row, self.method.segment(fitted, corpus))
            for corpus in corpora
        ]

    def _touched_products(self, index: Index) -> Array:
        """Those that have gained or lost a view."""
        members = [segment.members for segment in index.segments]
        is_lost = ~is_among(np.concatenate([part.views for part in members]), self.live)
        lost = np.concatenate([part.products for part in members])[is_lost]
        return np.union1d(lost, np.array([view.product for view in self.to_describe], np.int64))
