"""Reads stored evaluations: for the dashboard and for export."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import plotly.offline
from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from evaluation import figures, tables
from evaluation.labels import method_title
from evaluation.runs import Run, Summary, headline
from mvweb.models import Evaluation, StoredRun
from mvweb.services.experiments.records import embeddings_zip, queries_of


class NumberedRun(Run):
    pk: int


def run_of(row: StoredRun) -> NumberedRun:
    return NumberedRun.model_validate(row, from_attributes=True)


def runs_of(evaluation: Evaluation) -> list[NumberedRun]:
    return [run_of(row) for row in evaluation.runs.all()]


def titles(evaluation: Evaluation) -> list[str]:
    """Of its methods. Until one has finished, its settings are not known."""
    finished = dict(evaluation.runs.values_list("method", "summary__label"))
    return [
        finished.get(name) or method_title(name) for name, _ in evaluation.job.params["methods"]
    ]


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


def _by_query_set(evaluation: Evaluation) -> dict[str, list[Summary]]:
    """Each method's latest result on each query set, as of this evaluation."""
    rows = StoredRun.objects.filter(
        evaluation__catalog=evaluation.catalog_id,
        evaluation__relevance=evaluation.relevance,
        evaluation__lte=evaluation.pk,
        summary__is_default=True,
    )
    latest: dict[str, dict[str, Summary]] = {}
    for name, stored in rows.values_list("evaluation__query_set", "summary"):
        summary = Summary(**stored)
        latest.setdefault(name, {})[summary.title] = summary
    return {name: list(own.values()) for name, own in latest.items()}


def _rows(evaluation: Evaluation) -> list[dict[str, Any]]:
    return list(tables.result_rows(runs_of(evaluation), queries_of(evaluation)))


def _report(evaluation: Evaluation) -> bytes:
    inlined = {"plotly": plotly.offline.get_plotlyjs()}
    for key, name in (("css", "site.css"), ("script", "charts.js")):
        with open(str(finders.find(f"mvweb/{name}")), encoding="utf-8") as file:  # noqa: PTH123
            inlined[key] = file.read()
    return render_to_string("benchmarks/report.html", dashboard(evaluation) | inlined).encode()


EXPORTS: dict[str, Callable[[Evaluation], bytes]] = {
    "results.csv": lambda one: tables.as_csv(_rows(one)),
    "results.json": lambda one: json.dumps(record(one) | {"queries": _rows(one)}).encode(),
    "embeddings.zip": embeddings_zip,
    "report.html": _report,
}
