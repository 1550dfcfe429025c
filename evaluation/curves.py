"""Training curves."""

from collections.abc import Mapping, Sequence

import plotly.graph_objects as go

from evaluation.figures import PERCENT, Chart
from evaluation.style import chart, method_line


def training_curves(
    method: str, history: Sequence[Mapping[str, float]], baseline: Mapping[str, float]
) -> list[Chart]:
    def curve(key: str) -> go.Scatter:
        return go.Scatter(y=[one[key] for one in history], x0=1, name=key, **method_line(method))

    epochs = {"dtick": 1 + len(history) // 12, "range": [0.5, len(history) + 0.5]}
    rates, losses = {**PERCENT, "range": [0, 1.05]}, {"rangemode": "tozero"}
    accuracy = chart([curve("top1")], "Epoch", "Top-1", 300, xaxis=epochs, yaxis=rates)
    if baseline:
        accuracy.add_hline(
            baseline["top1"],
            line_dash="dot",
            annotation_text="The encoder before",
            annotation_position="bottom right",
        )
    return [
        Chart(
            "Training loss",
            chart([curve("loss")], "Epoch", "Loss", 300, xaxis=epochs, yaxis=losses),
        ),
        Chart("Validation retrieval accuracy of the bare embedding", accuracy),
    ]
