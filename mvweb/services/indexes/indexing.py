"""Brings an index up to date: by appending to it, or by fitting a new version beside it."""

import contextlib
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mvweb.models import ActiveIndex, Catalog, Job
from mvweb.services import jobs
from mvweb.services.catalog.catalogs import require_views, view_ids, views_of
from mvweb.services.indexes import index_files, presets
from mvweb.services.indexes.extraction import extract_missing
from mvweb.services.storage.locks import lock
from mvweb.services.storage.pictures import STORE
from search.arrays import Array
from search.corpus import Corpus, Name, Progress, View
from search.errors import InputError
from search.methods import DEFAULT_METHOD
from search.parallel import batched
from search.pipeline.index import Index
from search.pipeline.method import REFIT_SHARE
from search.stores.base import StoreError

PRODUCTS_PER_WRITE = 2000


def corpus_views(catalog: Catalog, ids: Array | None = None) -> list[View]:
    if ids is not None and not len(ids):
        return []
    wanted = None if ids is None else set(ids.tolist())
    rows = views_of(catalog).filter(pk__gte=min(wanted or [0]))
    fields = (
        "pk",
        "product",
        "picture",
        "is_confirmed",
        "product__key",
        "product__name",
        "product__category",
    )
    return [
        View(pk, product, picture, Name(name or key, category), is_confirmed)
        for pk, product, picture, is_confirmed, key, name, category in rows.values_list(*fields)
        if wanted is None or pk in wanted
    ]


def product_names(catalog: Catalog) -> dict[int, Name]:
    rows = catalog.products.values_list("pk", "key", "name", "category")
    return {pk: Name(name or key, category) for pk, key, name, category in rows}


def create_job(
    catalog: Catalog, name: str, settings: Mapping[str, Any] | None = None, reset: bool = False
) -> Job:
    """The index keeps those of its saved settings that are not given, unless they are `reset`."""
    name, given = presets.resolve(catalog, name, settings or {})
    row = None if reset else catalog.indexes.filter(method=name).first()
    overrides = (row.overrides if row else {}) | given if given or reset else None
    method = presets.configured(catalog, name, overrides or {})
    if overrides and "checkpoint" in overrides:
        overrides["checkpoint"] = presets.stored(method)["checkpoint"]  # Its path is now absolute.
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
    plan.method.preload(Corpus(plan.to_describe, STORE, progress))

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
        self.live = view_ids(catalog)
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
            fitted_on = index.segments[0].members.views
            outdated = self.live[:0]
            if self.method.reads_names:
                outdated = index.layout.renamed(product_names(self.row.catalog))
            changed = len(np.setxor1d(fitted_on, self.live, assume_unique=True)) + len(outdated)
            if changed < REFIT_SHARE * len(fitted_on):
                return index, np.append(
                    self.live[~np.isin(self.live, index.layout.views)], outdated
                )
        return None, self.live

    def carry_out(self, progress: Progress) -> None:
        row = self.row
        if not (self.current or self.to_describe):
            index_files.clear(row)
            return
        progress.stage(f"Building the {row.method} index")
        added = Corpus(self.to_describe, STORE, progress)
        if self.current and self.method.needs_refit(self.current.contents, added):
            self.current, self.to_describe = None, corpus_views(row.catalog, self.live)
        if self.current:
            self._append(self.current, progress)
        else:
            self._fit(progress)
        row.settings, row.view_count = presets.stored(self.method), len(self.live)
        self._write_vectors(index_files.open_index(row, self.live))
        progress.stage(f"Switching to the new {row.method} index")  # The last chance to cancel.
        row.save()
        index_files.delete_unused(row)

    def _fit(self, progress: Progress) -> None:
        row, corpus = self.row, Corpus(self.to_describe, STORE, progress)
        fitted = self.method.fit(corpus)
        row.fitted = index_files.save(row, fitted.to_arrays())
        row.segments = [index_files.save_segment(row, self.method.segment(fitted, corpus))]
        row.format, row.extractor = index_files.FORMAT, self.method.extractor().key
        row.version, row.stored_rows = uuid.uuid4().hex[:12], {}

    def _append(self, index: Index, progress: Progress) -> None:
        if not self.to_describe:
            return
        # Taking in trailing segments that are no larger keeps their number logarithmic.
        ids, kept = np.array([view.id for view in self.to_describe]), len(index.segments)
        while kept > 1 and len(index.segments[kept - 1].members.views) <= len(ids):
            kept -= 1
            ids = np.union1d(ids, index.segments[kept].members.views)
        if not (views := corpus_views(self.row.catalog, ids)):
            return  # They have been removed since the plan was made.
        corpus = Corpus(views, STORE, progress)
        segment = index_files.save_segment(self.row, self.method.segment(index.fitted, corpus))
        self.row.segments = [*self.row.segments[:kept], segment]

    def _write_vectors(self, index: Index) -> None:
        products = index.layout.products
        if self.current and self._stores_are_whole():
            products = self._touched_products(self.current)
        else:
            for kind in self.row.stored_rows:
                index_files.store(self.row, kind).drop()
        parts: Sequence[Any] = products.tolist()
        for part in batched(parts, PRODUCTS_PER_WRITE):
            for kind, (ids, vectors) in index.store_rows(np.array(part)).items():
                store = index_files.store(self.row, kind)
                store.upsert(ids, vectors)
                self.row.stored_rows[kind] = store.count()

    def _stores_are_whole(self) -> bool:
        try:
            expected = self.row.stored_rows.items()
            return all(index_files.store(self.row, kind).count() >= n for kind, n in expected)
        except StoreError:
            return False

    def _touched_products(self, index: Index) -> Array:
        """Those that remain and have gained or lost a view."""
        lost = [part.products[~np.isin(part.views, self.live)] for part, _ in index.segments]
        gained = np.array([view.product for view in self.to_describe], np.int64)
        return np.union1d(gained, np.intersect1d(np.concatenate(lost), index.layout.products))
