"""The products that come close to the best one, and the closer comparison that orders them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from search.arrays import Array
from search.auto.names import name_scores
from search.fusion import Fusion

MOST = 5
REACH = 0.12  # Beyond this gap in cosine, a closer comparison next to never changes the winner.


class Setting(NamedTuple):
    fusion: Fusion
    patch_weight: float
    name_weight: float = 0


def nearest(distances: Array) -> Array:
    best = np.argsort(distances, kind="stable")[:MOST]
    return best[(distances[best] ** 2 - distances[best[0]] ** 2) / 2 < REACH]


def compared(
    distances: Array,
    setting: Setting,
    patch_scores: Callable[[], Array],
    embeddings: Callable[[], tuple[Array, Array, Array]],
) -> Array:
    """The rivals' cosines, with what patches and names add. See `name_scores` for `embeddings`."""
    scores = 1 - distances**2 / 2
    if setting.patch_weight:
        scores = scores + setting.patch_weight * patch_scores()
    if setting.name_weight:
        scores = scores + setting.name_weight * name_scores(*embeddings(), scores)
    return scores


def lead(scores: Array) -> float:
    second, first = np.sort(scores)[-2:]
    return float(first - second)


def reordered(distances: Array, rivals: Array, scores: Array) -> Array:
    """Rivals only come nearer, so they all stay ahead of the other products."""
    squares = distances.astype(float) ** 2
    squares[rivals] = (squares[rivals] + 2 * scores).min() - 2 * scores
    return np.sqrt(squares - min(0, squares.min()))
