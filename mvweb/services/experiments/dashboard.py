"""Reads stored evaluations: for the dashboard, for comparisons and for export."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import plotly.offline
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from evaluation import figures, tables
from evaluation.queries import Query
from evaluation.runs import Run, Summary, headline
from evaluation.statistics import Difference, paired_difference
from mvweb.models import Evaluation, StoredRun
from mvweb.services.catalog import catalogs
from mvweb.services.indexes import presets
from mvweb.services.storage.pictures import STORE
from search.encoders.encoder import Encoder
from search.errors import InputError


class NumberedRun(Run):
    pk: int


def run_of(row: StoredRun) -> NumberedRun:
    return NumberedRun.model_validate(row, from_attributes=True)


def runs_of(evaluation: Evaluation) -> list[NumberedRun]:
    return [run_of(row) for row in evaluation.runs.all()]


def queries_of(evaluation: Evaluation) -> list[Query]:
    return [Query(*query) for query in evaluation.queries]


def record(evaluation: Evaluation) -> dict[str, Any]:
    """The results, and what is needed to repeat them."""
    rows = list(evaluation.runs.defer("outcomes"))
    return {
        "runs": [Summary(**row.summary).model_dump(mode="json") for row in rows],
        "catalog": evaluation.catalog.name,
        **{
            key: getattr(evaluation, key)
            for key in ("query_set", "relevance", "seed", "fingerprint", "version", "remarks")
        },
        "settings": {row.method: row.settings for row in rows},
    }


def dashboard(evaluation: Evaluation) -> dict[str, Any]:
    runs = runs_of(evaluation)
    charts = (
        list(figures.charts(runs, queries_of(evaluation), evaluation.relevance)) if runs else []
    )
    if len(sets := _by_query_set(evaluation)) > 1:
        charts.append(figures.Chart("This catalogue's query sets", figures.query_sets(sets)))
    return {
        "evaluation": evaluation,
        "runs": runs,
        "headline": headline(runs),
        "charts": as_json(charts),
        "settings": json.dumps(record(evaluation)["settings"], indent=2),
    }


def as_json(charts: Iterable[figures.Chart]) -> list[tuple[str, Any]]:
    return [(chart.title, json.loads(chart.figure.to_json())) for chart in charts]


def differences(left: StoredRun, right: StoredRun) -> dict[str, Difference]:
    ours, theirs = run_of(left).outcomes, run_of(right).outcomes
    asked = [[query[1:4] for query in one.evaluation.queries] for one in (left, right)]
    both = ours.answerable & theirs.answerable if asked[0] == asked[1] else np.zeros(0, bool)
    if not both.any() or left.evaluation.relevance != right.evaluation.relevance:
        raise InputError("A paired test needs two runs with the same queries and relevance.")
    return {
        title: paired_difference(
            np.array(getattr(ours, metric))[both], np.array(getattr(theirs, metric))[both]
        )
        for title, metric in (("Top-1", "top1"), ("mAP", "average_precision"))
    }


def _by_query_set(evaluation: Evaluation) -> dict[str, list[Summary]]:
    """Each method's latest result on each query set, under its own fusion."""
    rows = StoredRun.objects.filter(
        evaluation__catalog=evaluation.catalog_id,
        evaluation__relevance=evaluation.relevance,
        summary__is_default=True,
    )
    latest: dict[str, dict[str, Summary]] = {}
    for name, summary in rows.values_list("evaluation__query_set", "summary"):
        latest.setdefault(name, {})[summary["method"]] = Summary(**summary)
    return {name: list(own.values()) for name, own in latest.items()}


def _rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    return list(tables.result_rows(runs_of(evaluation), queries_of(evaluation)))


def _report(evaluation: Evaluation) -> bytes:
    inlined = {"plotly": plotly.offline.get_plotlyjs()}
    for key, name in (("css", "site.css"), ("script", "charts.js")):
        with open(str(finders.find(f"mvweb/{name}")), encoding="utf-8") as file:  # noqa: PTH123
            inlined[key] = file.read()
    return render_to_string("benchmarks/report.html", dashboard(evaluation) | inlined).encode()


def _embeddings(evaluation: Evaluation) -> bytes:
    """The networks' own output for views and queries, with a CSV that names the rows."""
    views = catalogs.views_of(evaluation.catalog).values("product__key", "file_name", "picture")
    parts: dict[str, Sequence[dict[str, Any]]] = {
        "views": [
            dict(zip(("product", "file", "picture"), v.values(), strict=True)) for v in views
        ],
        "queries": [
            {"query": query.name, "product": query.product, "picture": picture}
            for query in queries_of(evaluation)
            for picture in query.pictures
            if STORE.has(picture)
        ],
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for part, rows in parts.items():
            archive.writestr(f"{part}.csv", tables.as_csv(rows))
            for name, settings in record(evaluation)["settings"].items():
                if isinstance(encoder := presets.restored(name, settings).extractor(), Encoder):
                    features = STORE.features(encoder, [row["picture"] for row in rows])
                    with archive.open(f"{name}-{part}.npy", "w", force_zip64=True) as file:
                        np.save(file, [picture.embedding for picture in features])
    return buffer.getvalue()


EXPORTS: dict[str, Callable[[Evaluation], bytes]] = {
    "results.csv": lambda one: tables.as_csv(_rows(one)),
    "results.json": lambda one: json.dumps(record(one) | {"queries": _rows(one)}).encode(),
    "embeddings.zip": _embeddings,
    "report.html": _report,
}
