"""How every chart looks. Colour is never the only cue: lines also differ in dash and marker."""

import html
from typing import Any

import plotly.graph_objects as go

from evaluation.runs import ONE_PHOTO, SINGLE

# Okabe and Ito's palette for methods, and Paul Tol's muted one for fusions. Both were designed
# for colour-blind readers.
METHOD_MARKS = {
    "auto": ("#009E73", "star"),
    "siglip2": ("#0072B2", "circle"),
    "dinov2": ("#56B4E9", "hexagon"),
    "finetune": ("#332288", "pentagon"),
    "vgg": ("#000000", "x"),
    "own": ("#AA4499", "cross"),
    "bow": ("#8C8C8C", "square"),
    "svt": ("#CC79A7", "triangle-down"),
    "bop": ("#E69F00", "triangle-up"),
    "avp": ("#D55E00", "diamond"),
}
SPARE_MARKS = [
    ("#882255", "bowtie"),
    ("#999933", "hourglass"),
    ("#44AA99", "triangle-left"),
    ("#CC6677", "triangle-right"),
    ("#117733", "hexagram"),
]
FUSION_MARKS = {
    "ef-max": ("#882255", "square", "dash"),
    "ef-avg": ("#CC6677", "circle", "dash"),
    "lf-min": ("#332288", "triangle-down", "solid"),
    "lf-avg": ("#117733", "diamond", "solid"),
    "lf-wavg": ("#999933", "triangle-up", "solid"),
    "lf-iwavg": ("#44AA99", "cross", "solid"),
    "lf-min-avg": ("#AA4499", "star", "dashdot"),
    "lf-min-wavg": ("#88CCEE", "x", "dashdot"),
    SINGLE: ("#000000", "circle-open", "dot"),
    ONE_PHOTO: ("#777777", "square-open", "dot"),
}


def method_mark(name: str, namesakes: int = 0) -> tuple[str, str]:
    """A colour and a marker. Another model of a kind that the chart already has gets a spare."""
    if namesakes:
        return SPARE_MARKS[(namesakes - 1) % len(SPARE_MARKS)]
    return METHOD_MARKS.get(name.partition(":")[0], ("#777777", "circle"))


def fusion_title(name: str) -> str:
    return {SINGLE: "Single view", ONE_PHOTO: "One photo, all views"}.get(name, name.upper())


def method_line(name: str, dash: str = "solid", namesakes: int = 0) -> dict[str, Any]:
    return _line(*method_mark(name, namesakes), dash)


def fusion_line(name: str) -> dict[str, Any]:
    return _line(*FUSION_MARKS[name])


def text(users_text: str) -> str:
    """Plotly reads some HTML in labels."""
    return html.escape(users_text, quote=False)


def chart(traces: list[Any], x: str, y: str, height: int = 400, **layout: Any) -> go.Figure:
    axis = {"automargin": True, "gridcolor": "#e8ebe9", "linecolor": "#5b6764", "zeroline": False}
    figure = go.Figure(traces)
    figure.update_layout(
        template="none",
        height=height,
        font={"family": "system-ui, sans-serif", "size": 13, "color": "#18211f"},
        margin={"l": 10, "r": 14, "t": 30, "b": 10},
        legend={"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
        dragmode=False,
        xaxis={"title": {"text": x, "standoff": 8}, **axis},
        yaxis={"title": {"text": y, "standoff": 8}, **axis},
    )
    return figure.update_layout(**layout)


def _line(colour: str, symbol: str, dash: str) -> dict[str, Any]:
    return {
        "mode": "lines+markers",
        "line": {"color": colour, "dash": dash, "width": 2},
        "marker": {"color": colour, "symbol": symbol, "size": 8, "maxdisplayed": 10},
    }
