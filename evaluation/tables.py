"""Per-query results as rows, and rows as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from evaluation.queries import Query
from evaluation.runs import Run
from search.sources.products.own_export import escaped


def result_rows(runs: Sequence[Run], queries: Sequence[Query]) -> Iterator[dict[str, Any]]:
    for run in runs:
        outcomes = run.outcomes
        for at, query in enumerate(queries):
            yield {
                "method": run.summary.method,
                "fusion": run.summary.fusion,
                "query": query.name,
                "product": query.product,
                "category": query.category,
                "returned": outcomes.returned[at][0],
                "verdict": outcomes.verdict[at] if outcomes.verdict else None,
                "confidence": outcomes.confidence[at] if outcomes.confidence else None,
                "rank": outcomes.rank[at] or None,
                **{
                    metric: getattr(outcomes, metric)[at] if outcomes.rank[at] else None
                    for metric in ("top1", "average_precision")
                },
            }


def as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    """With the byte-order mark by which spreadsheets recognise UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows[0] if rows else ())
    writer.writerows(
        [escaped(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")
