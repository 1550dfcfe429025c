"""The outcome of one method under one fusion."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from evaluation.labels import method_title
from evaluation.statistics import interval, wilson_interval
from search.arrays import Array

# One photo against each product's first view, and one photo against all views.
SINGLE, ONE_PHOTO = "single", "one-photo"
BASELINES = (SINGLE, ONE_PHOTO)


class Attempt(NamedTuple):
    """One search. A baseline makes one for each photo of a query, and a fusion one in all."""

    photo: int | None
    # Of the first right answer, or 0 if there is none.
    rank: int
    average_precision: float
    returned: list[str]


class Outcomes(BaseModel):
    """An item per query. A baseline's rates are means over the query's attempts."""

    top1: list[float] = []
    recall5: list[float] = []
    recall10: list[float] = []
    average_precision: list[float] = []
    rank: list[int] = []
    returned: list[list[str]] = []
    score: list[float] = []
    verdict: list[str] = []
    confidence: list[float] = []
    # Only a baseline has these.
    by_photo: list[list[Attempt]] = []

    def attempts(self, at: int) -> list[Attempt]:
        if self.by_photo:
            return self.by_photo[at]
        return [Attempt(None, self.rank[at], self.average_precision[at], self.returned[at])]

    def ranks(self, at: int) -> list[int]:
        return [attempt.rank for attempt in self.attempts(at)]

    @property
    def answerable(self) -> Array:
        return np.array(self.rank) > 0

    def scored(self, metric: str) -> Array:
        return np.array(getattr(self, metric))[self.answerable]


class Summary(BaseModel):
    """Rates are over the queries that have a right answer."""

    method: str
    fusion: str
    label: str = ""
    # How many methods of the same kind come before it in a chart.
    namesakes: int = Field(default=0, exclude=True)
    top1: float
    map: float
    top1_interval: tuple[float, float]
    map_interval: tuple[float, float]
    recall5: float
    recall10: float
    queries: int
    absent_queries: int
    avep: list[float]
    is_default: bool = False
    encode_ms: float | None = None
    rank_ms: float | None = None
    # The share of sampled queries whose top 10, as served, differs from the exact one.
    shortlist_changes: float | None = None
    top1_unverified: float | None = None
    top1_by_photos: list[float] = []
    right_matches: float | None = None
    false_matches: float | None = None
    absent_none: float | None = None

    @classmethod
    def of(cls, method: str, fusion: str, outcomes: Outcomes, avep: Array, seed: int) -> Summary:
        top1, precision = outcomes.scored("top1"), outcomes.scored("average_precision")
        if np.ptp(precision):
            map_interval = interval(precision, seed)
        else:  # Resampling equal values gives an interval without a width.
            map_interval = wilson_interval(precision.mean(), len(precision))
        summary = cls(
            method=method,
            fusion=fusion,
            top1=top1.mean(),
            map=precision.mean(),
            top1_interval=wilson_interval(top1.mean(), len(top1)),
            map_interval=map_interval,
            recall5=outcomes.scored("recall5").mean(),
            recall10=outcomes.scored("recall10").mean(),
            queries=len(top1),
            absent_queries=len(outcomes.rank) - len(top1),
            avep=(avep / len(top1)).tolist(),
        )
        if outcomes.verdict:
            summary.right_matches = float((top1 * (outcomes.scored("verdict") == "match")).mean())
            if len(absent := np.array(outcomes.verdict)[~outcomes.answerable]):
                summary.false_matches = float((absent == "match").mean())
                summary.absent_none = float((absent == "none").mean())
        return summary

    @property
    def title(self) -> str:
        return self.label or method_title(self.method)

    @property
    def milliseconds(self) -> float | None:
        return None if self.rank_ms is None else (self.encode_ms or 0) + self.rank_ms


class Run(BaseModel):
    summary: Summary
    outcomes: Outcomes


def by_method[AnyRun: Run](runs: Iterable[AnyRun]) -> dict[tuple[str, str], list[AnyRun]]:
    """By name and title, since a notebook may run one method with several settings."""
    grouped: dict[tuple[str, str], list[AnyRun]] = {}
    for run in runs:
        grouped.setdefault((run.summary.method, run.summary.title), []).append(run)
    return grouped


def headline[AnyRun: Run](runs: Sequence[AnyRun]) -> list[AnyRun]:
    """Each method under its own fusion. Picking its best one would be fitting to the queries."""
    return [max(own, key=lambda run: run.summary.is_default) for own in by_method(runs).values()]


def under_fusion[AnyRun: Run](runs: Sequence[AnyRun], fusion: str) -> list[AnyRun]:
    """Each method under this fusion, or under its own if that fusion was not run."""
    return [run for run in runs if run.summary.fusion == fusion] or headline(runs)
