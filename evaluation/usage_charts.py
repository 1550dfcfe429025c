"""Charts of how a server's search is used."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from evaluation.figures import Chart
from evaluation.style import METHOD_MARKS, chart, text

OUTCOMES = {
    "match": ("Photo: match", "#009E73"),
    "uncertain": ("Photo: not sure", "#E69F00"),
    "none": ("Photo: no match", "#D55E00"),
    "ranked": ("Photo: another method", "#8C8C8C"),
    "all": ("Find all", "#332288"),
    "words": ("Words", "#0072B2"),
    "missed": ("Words: nothing found", "#CC79A7"),
    "similar": ("Similar products", "#56B4E9"),
}
COLOURS = [colour for colour, _ in METHOD_MARKS.values()]
PATTERNS = ["", "/", ".", "x", "\\", "-", "+", "|"]
MOST_SERIES = 8
HEIGHT = 340


class Searches(NamedTuple):
    day: date
    catalog: str
    caller: str
    outcome: str
    milliseconds: int
    number: int


def usage_charts(rows: Sequence[Searches], days: Sequence[date]) -> list[Chart]:
    by_outcome = _series((row.outcome, row) for row in rows)
    outcomes = {OUTCOMES[name][0]: by_outcome[name] for name in OUTCOMES if name in by_outcome}
    colours = [colour for name, (_, colour) in OUTCOMES.items() if name in by_outcome]
    return [
        Chart("Searches a day, by what they found", _bars(outcomes, days, colours)),
        Chart("By catalogue", _bars(_series((row.catalog, row) for row in rows), days)),
        Chart(
            "By token", _bars(_series((row.caller or "The search page", row) for row in rows), days)
        ),
        Chart("Time to answer", _times(rows, days)),
    ]


def percentile(rows: Sequence[Searches], share: float) -> float | None:
    if not rows:
        return None
    times, weights = zip(*((row.milliseconds, row.number) for row in rows), strict=True)
    return float(np.quantile(times, share, method="inverted_cdf", weights=weights))


def _series(named: Iterable[tuple[str, Searches]]) -> dict[str, Counter[date]]:
    """The largest first, and the smallest together as one."""
    counts: dict[str, Counter[date]] = defaultdict(Counter)
    for name, row in named:
        counts[name][row.day] += row.number
    ranked = sorted(counts.items(), key=lambda series: -series[1].total())
    rest = sum((own for _, own in ranked[MOST_SERIES:]), Counter[date]())
    return dict(ranked[:MOST_SERIES]) | ({"All others": rest} if rest else {})


def _bars(
    series: Mapping[str, Counter[date]], days: Sequence[date], colours: Sequence[str] = COLOURS
) -> go.Figure:
    bars = [
        go.Bar(
            x=days,
            y=[counts[day] for day in days],
            name=text(name),
            marker={
                "color": colours[number],
                "pattern": {"shape": PATTERNS[number % len(PATTERNS)], "fillmode": "overlay"},
            },
        )
        for number, (name, counts) in enumerate(series.items())
    ]
    return chart(bars, "", "Searches", HEIGHT, barmode="stack", showlegend=True)


def _times(rows: Sequence[Searches], days: Sequence[date]) -> go.Figure:
    by_day = defaultdict(list)
    for row in rows:
        by_day[row.day].append(row)
    lines = [
        go.Scatter(
            x=days,
            y=[percentile(by_day[day], share) for day in days],
            name=name,
            mode="lines+markers",
            line={"dash": dash, "color": colour},
        )
        for name, share, dash, colour in (
            ("Half are faster", 0.5, "solid", COLOURS[0]),
            ("19 of 20 are faster", 0.95, "dot", COLOURS[1]),
        )
    ]
    return chart(lines, "", "Milliseconds", HEIGHT, yaxis={"rangemode": "tozero"})
