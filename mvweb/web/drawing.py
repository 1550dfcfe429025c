"""Turns evidence and keypoints into the numbers that the templates draw as SVG."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from mvweb.services.query.result_rows import Result
from search.arrays import Array
from search.images import Photo, shrink, to_jpeg

HEIGHT, GAP, MAX_LINES, MAX_FIGURES = 400, 12, 40, 3


def data_uri(image: Image.Image) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(to_jpeg(image, 80)).decode()}"


def circles(centres: Array, radii: Array | float) -> str:
    """One SVG path."""
    rows = np.column_stack([centres, np.broadcast_to(radii, len(centres))])
    return "".join(f"M{x - r:.1f} {y:.1f}a{r:.1f} {r:.1f} 0 1 1 0 .1" for x, y, r in rows)


def evidence_figures(results: Sequence[Result], photos: Sequence[Photo]) -> dict[str, Any]:
    """Each photo is inlined once, because most query photos are not stored."""
    figures: list[dict[str, Any]] = []
    for result in results[:MAX_FIGURES]:
        if (evidence := result.hit.matches) is None or not evidence.is_telling:
            continue
        left, right = (round(HEIGHT * one) for one in (evidence.photo_aspect, evidence.view_aspect))
        starts = evidence.photo_points * [left, HEIGHT]
        ends = evidence.view_points * [right, HEIGHT] + [left + GAP, 0]
        lines = np.hstack([starts, ends])[:: -(-evidence.inliers // MAX_LINES)]
        figures.append(
            {
                "result": result,
                "evidence": evidence,
                "photo_width": left,
                "view_left": left + GAP,
                "view_width": right,
                "width": left + GAP + right,
                "height": HEIGHT,
                "lines": "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*line) for line in lines),
                "dots": circles(np.vstack([starts, ends]), 2.5),
                "outline": " ".join(
                    f"{x:.1f},{y:.1f}" for x, y in evidence.outline * [left, HEIGHT]
                ),
            }
        )
    shown = {figure["evidence"].photo for figure in figures}
    return {
        "figures": figures,
        "inlined": [(at, data_uri(shrink(photos[at], 640))) for at in shown],
    }
