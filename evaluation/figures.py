"""The charts of an evaluation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from evaluation import style
from evaluation.queries import Query
from evaluation.runs import BASELINES, SINGLE, Run, Summary, by_method, headline
from evaluation.style import chart, fusion_title
from search.metrics import match_curve, reliability

# Table I of Zhang and others, measured on their own products.
PAPER_RATES = {"svt": 0.829, "bop": 0.853, "avp": 0.931}
LOCAL_METHODS = {"bow", *PAPER_RATES}
MOST_CATEGORIES, MOST_PAIRS = 25, 12
PERCENT = {"tickformat": ".0%", "hoverformat": ".1%"}


class Chart(NamedTuple):
    title: str
    figure: go.Figure


def charts(runs: Sequence[Run], queries: Sequence[Query], by: str) -> Iterator[Chart]:
    _count_namesakes([run.summary for run in runs])
    main = headline(runs)
    summaries = [run.summary for run in main]
    singles = [run.summary for run in runs if run.summary.fusion == SINGLE and run not in main]
    yield Chart("Recognition rate, with 95% intervals", recognition(summaries))
    yield Chart("Methods: AveP against N, with mAP in the legend", methods(summaries, singles))
    if timed := [one for one in summaries if one.milliseconds]:
        yield Chart("Accuracy against time", against_time(timed))
    if several := [one for one in summaries if one.top1_by_photos]:
        yield Chart("Accuracy against the number of photos", against_photos(several))
    if summaries[0].absent_queries:
        yield Chart("Right matches against false matches", matches(main))
    if calibrated := [run for run in main if run.outcomes.confidence]:
        yield Chart(
            "Reliability: how often each confidence is right", reliability_diagram(calibrated)
        )
    local = [one for one in summaries if one.method in LOCAL_METHODS]
    for own in by_method(runs).values():
        if len(own) > 1:
            beside = [] if own[0].summary.method in LOCAL_METHODS else local
            title = f"Fusions of {own[0].summary.title}"
            title += f" beside {' and '.join(one.title for one in beside)}" if beside else ""
            yield Chart(f"{title}, with mAP in the legend", fusions(own, beside))
    if any(query.category for query in queries):
        yield Chart("The weakest categories", categories(main, queries))
    if pairs := confused_pairs(main[0], queries, by):
        yield Chart(f"What {summaries[0].title} confuses most", confusions(pairs, summaries[0]))


def recognition(summaries: Sequence[Summary]) -> go.Figure:
    traces: list[Any] = [_bars(summaries, "Measured")]
    marks = (
        ("Verification off", "line-ew-open", [one.top1_unverified for one in summaries]),
        ("The AVP paper, on its own data", "x", [PAPER_RATES.get(one.method) for one in summaries]),
    )
    for name, symbol, rates in marks:
        if any(rate is not None for rate in rates):
            size, width = (10, 0) if symbol == "x" else (26, 3)
            marker = {"symbol": symbol, "color": "black", "size": size, "line": {"width": width}}
            traces.append(
                go.Scatter(x=traces[0].x, y=rates, name=name, mode="markers", marker=marker)
            )
    return chart(traces, "", "Top-1", yaxis={**PERCENT, "range": [0, 1.02]})


def methods(summaries: Sequence[Summary], singles: Sequence[Summary]) -> go.Figure:
    traces = [_method_avep(one) for one in summaries]
    for one in singles:
        line = _line(one, "dot") | {"mode": "lines"}
        traces.append(_avep(one, f"{_title(one)} single view", line))
    return _avep_chart(traces)


def fusions(runs: Sequence[Run], beside: Sequence[Summary] = ()) -> go.Figure:
    """One method under each fusion, on the same axes as other methods under their own."""
    ordered = sorted(
        (run.summary for run in runs), key=lambda one: (one.fusion in BASELINES, -one.map)
    )
    traces = [
        _avep(one, fusion_title(one.fusion), style.fusion_line(one.fusion)) for one in ordered
    ]
    others = [_method_avep(one).update(line={"width": 4, "dash": "longdash"}) for one in beside]
    return _avep_chart(traces + others)


def against_time(summaries: Sequence[Summary]) -> go.Figure:
    traces = [_points(one, [one.milliseconds], [one.top1], 14) for one in summaries]
    title, rates = "Milliseconds per query", {**PERCENT, "range": [0, 1.02]}
    return chart(traces, title, "Top-1", xaxis={"rangemode": "tozero"}, yaxis=rates)


def against_photos(summaries: Sequence[Summary]) -> go.Figure:
    traces = [
        go.Scatter(y=one.top1_by_photos, x0=1, name=_title(one), **_line(one)) for one in summaries
    ]
    rates = {**PERCENT, "autorangeoptions": {"clipmin": 0, "clipmax": 1.02}}
    return chart(traces, "Most photos in the query", "Top-1", xaxis={"dtick": 1}, yaxis=rates)


def matches(runs: Sequence[Run]) -> go.Figure:
    traces = []
    for run in runs:
        outcomes, summary = run.outcomes, run.summary
        absent = np.array(outcomes.score)[~outcomes.answerable]
        false, right = match_curve(outcomes.scored("score"), outcomes.scored("top1") > 0.5, absent)
        traces.append(go.Scatter(x=false, y=right, name=_title(summary), **_line(summary)))
        traces[-1].line.shape = "hv"
    x, y = "Absent products accepted", "Present products accepted and right"
    return chart(traces, x, y, xaxis=PERCENT, yaxis=PERCENT, showlegend=True)


def reliability_diagram(runs: Sequence[Run]) -> go.Figure:
    ideal = {"color": "#999", "dash": "dot"}
    traces = [
        go.Scatter(
            x=[0, 1], y=[0, 1], name="Exactly as confident as right", mode="lines", line=ideal
        )
    ]
    for run in runs:
        outcomes, summary = run.outcomes, run.summary
        said, right, counts = reliability(
            np.array(outcomes.confidence), np.array(outcomes.top1), ~outcomes.answerable
        )
        hover = [f"{count} queries" for count in counts]
        traces.append(
            go.Scatter(x=said, y=right, text=hover, name=_title(summary), **_line(summary))
        )
    scale = {**PERCENT, "range": [-0.02, 1.02]}
    return chart(
        traces, "Confidence", "First result right", xaxis=scale, yaxis=scale, showlegend=True
    )


def categories(runs: Sequence[Run], queries: Sequence[Query]) -> go.Figure:
    asked = np.array([query.category or "No category" for query in queries])
    names, category = np.unique(asked[runs[0].outcomes.answerable], return_inverse=True)
    rates = [
        np.bincount(category, run.outcomes.scored("top1")) / np.bincount(category) for run in runs
    ]
    weakest = np.argsort(rates[0], kind="stable")[:MOST_CATEGORIES][::-1]
    labels = [style.text(name) for name in names[weakest]]
    traces = [
        _points(run.summary, own[weakest], labels, 9) for run, own in zip(runs, rates, strict=True)
    ]
    axes = {"xaxis": {**PERCENT, "range": [-0.03, 1.03]}, "yaxis": {"type": "category", "dtick": 1}}
    height = 150 + max(20, 5 * len(runs)) * len(labels)
    figure = chart(traces, "Top-1", "", height, scattermode="group", scattergap=0.25, **axes)
    return figure.update_traces(orientation="h")


def confused_pairs(
    run: Run, queries: Sequence[Query], by: str
) -> list[tuple[tuple[str, str], int]]:
    outcomes = zip(queries, run.outcomes.rank, run.outcomes.returned, strict=True)
    wrong = Counter((getattr(query, by), got[0]) for query, rank, got in outcomes if rank > 1)
    return wrong.most_common(MOST_PAIRS)


def confusions(pairs: Sequence[tuple[tuple[str, str], int]], summary: Summary) -> go.Figure:
    labels = [f"{style.text(asked)}<br>taken for {style.text(got)}" for (asked, got), _ in pairs]
    counts = [count for _, count in pairs]
    bars = go.Bar(y=labels, x=counts, orientation="h", marker_color=_mark(summary)[0])
    axes = {
        "xaxis": {"dtick": max(1, max(counts) // 5)},
        "yaxis": {"autorange": "reversed", "tickfont": {"size": 11}},
    }
    return chart([bars], "Queries", "", 110 + 38 * len(pairs), **axes)


def query_sets(summaries: Mapping[str, Sequence[Summary]]) -> go.Figure:
    """Each method's top-1 on each of a catalogue's query sets."""
    _count_namesakes([one for own in summaries.values() for one in own])
    patterns = ("", "/", ".", "x", "-", "\\")
    traces = [
        _bars(own, style.text(name)).update(marker_pattern_shape=pattern, showlegend=True)
        for (name, own), pattern in zip(summaries.items(), patterns, strict=False)
    ]
    return chart(traces, "", "Top-1", yaxis={**PERCENT, "range": [0, 1.02]})


def _bars(summaries: Sequence[Summary], name: str) -> go.Bar:
    rates = np.array([one.top1 for one in summaries])
    low, high = np.array([one.top1_interval for one in summaries]).T
    return go.Bar(
        name=name,
        showlegend=False,
        x=[_title(one) for one in summaries],
        y=rates,
        marker_color=[_mark(one)[0] for one in summaries],
        error_y={
            "array": high - rates,
            "arrayminus": rates - low,
            "color": "#444",
            "thickness": 1.2,
        },
    )


def _avep_chart(traces: list[go.Scatter]) -> go.Figure:
    # With one right product a curve falls as 1/N, and curves differ only at the start.
    lengths = {"type": "log", "tickvals": [1, 2, 3, 5, 10, 20]}
    height = 400 + 20 * len(traces)  # The legend may need a line for each.
    return chart(traces, "N, the length of the result list", "AveP@N", height, xaxis=lengths)


def _avep(summary: Summary, name: str, line: dict[str, Any]) -> go.Scatter:
    return go.Scatter(y=summary.avep, x0=1, name=f"{name} ({summary.map:.3f})", **line)


def _method_avep(summary: Summary) -> go.Scatter:
    return _avep(summary, f"{_title(summary)} {fusion_title(summary.fusion)}", _line(summary))


def _points(summary: Summary, x: Any, y: Any, size: int) -> go.Scatter:
    colour, symbol = _mark(summary)
    marker = {"color": colour, "symbol": symbol, "size": size}
    return go.Scatter(
        x=x, y=y, name=_title(summary), mode="markers", marker=marker, showlegend=True
    )


def _count_namesakes(summaries: Sequence[Summary]) -> None:
    by_kind: dict[str, dict[str, int]] = {}
    for summary in summaries:
        known = by_kind.setdefault(summary.method.partition(":")[0], {})
        summary.namesakes = known.setdefault(summary.title, len(known))


def _title(summary: Summary) -> str:
    return style.text(summary.title)


def _mark(summary: Summary) -> tuple[str, str]:
    return style.method_mark(summary.method, summary.namesakes)


def _line(summary: Summary, dash: str = "solid") -> dict[str, Any]:
    return style.method_line(summary.method, dash, summary.namesakes)
