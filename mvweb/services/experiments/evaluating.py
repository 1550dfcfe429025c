"""Runs an evaluation, and stores its results method by method."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from django.db import transaction

from evaluation.experiment import ALL_FUSIONS, Experiment
from evaluation.queries import Label, fingerprint, held_out_queries, remarks
from evaluation.runs import BASELINES
from mvweb import __version__
from mvweb.models import Catalog, Evaluation, Job, QueryList, StoredRun, TrainedModel
from mvweb.services import jobs
from mvweb.services.catalog import rosters
from mvweb.services.catalog.catalogs import require_views
from mvweb.services.errors import NoIndexError, NotFoundError
from mvweb.services.experiments import query_lists, records
from mvweb.services.indexes import index_files, indexing, presets
from mvweb.services.indexes.extraction import extract_missing
from mvweb.services.storage.pictures import STORE
from search.corpus import Corpus, Progress
from search.encoders.encoder import Encoder
from search.errors import InputError
from search.fusion import Fusion
from search.identifiers.register import Register
from search.methods import TRAINED, get_method
from search.pipeline.index import Index
from search.pipeline.method import AnyMethod

HELD_OUT = "Held-out views"


def create_job(
    catalog: Catalog,
    query_list: QueryList | None,
    methods: Sequence[str],
    fusions: Sequence[str] = (),
    relevance: str = "product",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Job:
    require_views(catalog)
    if relevance not in {"product", "category"}:
        raise InputError("Relevance is by product or by category")
    if not 0 <= seed < 2**32:
        raise InputError("The seed must be a whole number from 0 to 4,294,967,295")
    return jobs.create(
        "evaluate",
        f"Evaluate {', '.join(methods)} on {catalog.name}",
        catalog,
        queue="gpu",
        query_list=query_list and query_list.pk,
        methods=check_options(catalog, methods, fusions, settings or {}),
        fusions=list(dict.fromkeys(fusion.lower() for fusion in fusions or ALL_FUSIONS)),
        relevance=relevance,
        seed=seed,
    )


def check_options(
    catalog: Catalog, methods: Sequence[str], fusions: Sequence[str], settings: Mapping[str, Any]
) -> list[tuple[str, dict[str, Any]]]:
    """Each method, with those of the settings that it has. One that none has is an error."""
    if not methods:
        raise InputError("Choose at least one method")
    for fusion in fusions:
        if fusion.lower() not in BASELINES:
            Fusion.named(fusion)
    known_by = {name: fields(name) for name in methods}
    unknown = settings.keys() - set().union(*known_by.values())
    chosen = [
        (name, {key: value for key, value in settings.items() if key in known or key in unknown})
        for name, known in known_by.items()
    ]
    for name, own in chosen:
        _, method = _configured(catalog, name, own)
        if name == "own":
            method.extractor()  # It says so if this catalogue has no such encoder.
    return chosen


def run(job: Job, progress: Progress) -> Evaluation:
    catalog, params = job.catalog, job.params
    views, labels = indexing.corpus_views(catalog), _labels(catalog)
    if params["query_list"] is None:
        name, (views, queries) = HELD_OUT, held_out_queries(views, labels, params["seed"])
    elif query_list := QueryList.objects.filter(pk=params["query_list"]).first():
        name, queries = query_list.name, query_lists.queries_of(query_list)
    else:
        raise NotFoundError("The query set has been deleted")

    notes = remarks(queries, views, labels, params["relevance"])
    for note in notes:
        progress.log(note)
    data = fingerprint(queries, views, labels)
    # A retry keeps the methods that are finished, unless the data has changed since.
    records.delete(Evaluation.objects.filter(job=job).exclude(fingerprint=data))
    recorded = {key: params[key] for key in ("relevance", "seed")} | {
        "catalog": catalog,
        "query_set": name,
        "version": __version__,
        "queries": queries,
        "remarks": notes,
        "views": records.listed(catalog, views),
    }
    evaluation, _ = Evaluation.objects.get_or_create(job=job, fingerprint=data, defaults=recorded)

    experiment = Experiment(queries, labels, STORE, params["relevance"], params["seed"], progress)
    products = {
        labels[view.product].product: (*view.name, view.picture) for view in reversed(views)
    }
    for name, overrides in params["methods"]:
        if evaluation.runs.filter(method=name).exists():
            continue
        index_name, method = _configured(catalog, name, overrides)
        learned = _trained_on(method)
        if seen := sum(not learned.isdisjoint(query.pictures) for query in queries):
            note = f"Queries with a photo that {name} was trained on, which flatters it: {seen}."
            progress.log(note)
            evaluation.remarks = list(dict.fromkeys([*evaluation.remarks, note]))
            evaluation.save(update_fields=["remarks"])
        index = _index(catalog, index_name, method, Corpus(views, STORE, progress))
        runs = experiment.run(name, index, params["fusions"], _model_name(method))
        records.keep_embeddings(evaluation, name, method)
        with transaction.atomic():
            records.keep_shown(evaluation, runs, products)
            for one in runs:
                StoredRun.objects.create(
                    evaluation=evaluation,
                    method=name,
                    fusion=one.summary.fusion,
                    settings=presets.stored(index.method),
                    **one.model_dump(mode="json"),
                )
    return evaluation


def fields(name: str) -> set[str]:
    """The settings that a method has."""
    kind = name.partition(":")[0]
    return {*type(get_method(kind)).model_fields, *(["model"] if kind in TRAINED else [])}


def _configured(catalog: Catalog, name: str, given: Mapping[str, Any]) -> tuple[str, AnyMethod]:
    """The name of its index, and the method with that index's saved settings under the given."""
    name, given = presets.resolve(catalog, name, given)
    row = catalog.indexes.filter(method=name).first()
    return name, presets.configured(catalog, name, (row.overrides if row else {}) | given)


def _model_name(method: AnyMethod) -> str:
    settings = presets.stored(method)
    folder = settings.get("tuned") or settings.get("checkpoint")
    return next((one.name for one in TrainedModel.objects.all() if one.folder == folder), "")


def _trained_on(method: AnyMethod) -> frozenset[str]:
    extractor = method.extractor()
    return extractor.checkpoint.trained_on if isinstance(extractor, Encoder) else frozenset()


def _labels(catalog: Catalog) -> dict[int, Label]:
    rows = catalog.products.values_list("pk", "key", "category")
    return {pk: Label(key, category) for pk, key, category in rows}


def _index(catalog: Catalog, name: str, method: AnyMethod, corpus: Corpus) -> Index:
    """The index that is being served if it is just the one asked for, else a temporary one."""
    index, ids = None, np.sort([view.id for view in corpus.views])
    if row := catalog.indexes.filter(method=name).first():
        with contextlib.suppress(InputError, NoIndexError):
            served = index_files.open_index(row).with_settings(method.model_dump())
            if np.array_equal(np.sort(served.layout.views), ids):
                index = served
    if index is None:
        extract_missing(name, method, [view.picture for view in corpus.views], corpus.progress)
        index = method.build(corpus)
    index = index.with_exact_stores()  # Milvus is left free for searches.
    indexed = set(index.layout.products.tolist())
    identities = rosters.register(catalog).identities
    index.register = Register({pk: identities[pk] for pk in identities if pk in indexed})
    return index
