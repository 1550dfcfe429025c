"""Evaluates catalogues in memory, for notebooks and scripts."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import plotly.graph_objects as go

from evaluation.experiment import ALL_FUSIONS, Experiment
from evaluation.figures import charts
from evaluation.queries import Label, Query, Relevance, remarks
from evaluation.runs import Run, headline
from evaluation.tables import summary_text
from search.features import MemoryStore
from search.library import Catalog
from search.sources.files import local_file
from search.sources.queries import read_answered_queries


class Report(NamedTuple):
    # One for each method and fusion.
    runs: list[Run]
    # The dashboard's charts, by their titles.
    figures: dict[str, go.Figure]

    def __str__(self) -> str:
        return summary_text([run.summary.model_dump() for run in headline(self.runs)])

    @property
    def table(self) -> list[dict[str, Any]]:
        """A row for each method, under its own fusion."""
        columns = {"label", "fusion", "top1", "top1_interval", "map", "recall5", "queries"}
        return [run.summary.model_dump(include=columns) for run in headline(self.runs)]

    def figure(self, title: str = "Recognition") -> go.Figure:
        """The first chart whose title begins so."""
        for name, figure in self.figures.items():
            if name.startswith(title):
                return figure
        raise KeyError(f"No chart's title begins with {title!r}: {'; '.join(self.figures)}")


def evaluate(
    catalogs: Sequence[Catalog],
    queries: str | Path,
    relevance: Relevance = "product",
    fusions: Sequence[str] = ALL_FUSIONS,
) -> Report:
    """The catalogues are the same products under different methods, and `queries` a query set."""
    listed = read_answered_queries(local_file(Path(queries)))
    photos = [[file.read() for _, file in query.photos] for query in listed]
    asked = [
        Query(query.name, query.product, query.category, [one.digest for one in own], query.place)
        for query, own in zip(listed, photos, strict=True)
    ]
    store, runs = MemoryStore(photo for own in photos for photo in own), []
    for catalog in catalogs:
        labels = {at: Label(one.key, one.category) for at, one in enumerate(catalog.products)}
        for remark in remarks(asked, catalog.views, labels, relevance):
            warnings.warn(remark, stacklevel=2)
        experiment = Experiment(asked, labels, store, relevance)
        runs += experiment.run(catalog.method, catalog.index, fusions)
    return Report(runs, dict(charts(runs, asked, relevance)))
