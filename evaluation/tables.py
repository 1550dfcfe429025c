"""Per-query results as rows, rows as CSV, and the runs' figures as text."""

from collections.abc import Iterator, Sequence
from typing import Any

from evaluation.queries import Query
from evaluation.runs import Run
from search.sources.products.own_export import csv_bytes


def result_rows(runs: Sequence[Run], queries: Sequence[Query]) -> Iterator[dict[str, Any]]:
    """A row for each search. Their means, by `weight`, are the figures of the summary."""
    for run in runs:
        outcomes = run.outcomes
        for at, query in enumerate(queries):
            attempts = outcomes.attempts(at)
            for photo, rank, precision, returned in attempts:
                top1 = outcomes.top1[at] if photo is None else float(rank == 1)
                yield {
                    "method": run.summary.method,
                    "fusion": run.summary.fusion,
                    "query": query.name,
                    "product": query.product,
                    "category": query.category,
                    "returned": returned[0],
                    "verdict": outcomes.verdict[at] if outcomes.verdict else None,
                    "confidence": outcomes.confidence[at] if outcomes.confidence else None,
                    "rank": rank or None,
                    "top1": top1 if rank else None,
                    "average_precision": precision if rank else None,
                    "photo": None if photo is None else photo + 1,
                    "weight": 1 / len(attempts),
                    "label": run.summary.title,
                }


def as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    """The first row's keys are the header."""
    return csv_bytes([rows[0] if rows else (), *(row.values() for row in rows)])


def summary_text(runs: Sequence[dict[str, Any]]) -> str:
    """Each run is given as the fields of its `Summary`."""
    lines = ["method    fusion        top-1  95% interval    mAP  recall@5  ms/query  label"]
    for run in runs:
        low, high = run["top1_interval"]
        time = "" if run["rank_ms"] is None else f"{run['encode_ms'] + run['rank_ms']:.0f}"
        lines.append(
            f"{run['method']:9} {run['fusion']:12} {run['top1']:6.1%}  {100 * low:5.1f}-"
            f"{100 * high:<5.1f}  {run['map']:6.3f}  {run['recall5']:8.1%}  {time:>8}  "
            + run["label"]
        )
    return "\n".join(lines)
