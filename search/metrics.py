"""Measures of rankings, for validation, training and evaluation alike.

`relevant` has a row for each query, which is true at the ranks that hold a right answer.
"""

import numpy as np

from search.arrays import Array


def average_precision(relevant: Array) -> Array:
    """sum(P(k) * rel(k)) / the number of relevant products, over the whole ranking."""
    return _precision_at_hits(relevant).sum(axis=1) / np.maximum(relevant.sum(axis=1), 1)


def avep_at(relevant: Array, longest: int) -> Array:
    """The first paper's AveP for N = 1 to `longest`: sum(P(k) * rel(k) for k <= N) / N."""
    sums = _precision_at_hits(relevant[:, :longest]).cumsum(axis=1)
    return sums / np.arange(1, sums.shape[1] + 1)


def recall_at(ranks: Array, k: int) -> Array:
    """1 if the `first_right_rank` is among the first k. With k = 1, its mean is top-1."""
    return ((ranks > 0) & (ranks <= k)).astype(float)


def rank_scores(ranks: Array) -> dict[str, float]:
    """Top-1 and the mean reciprocal rank, from each query's `first_right_rank`."""
    reciprocals = np.where(ranks > 0, 1 / np.maximum(ranks, 1), 0)
    return {"top1": float(recall_at(ranks, 1).mean()), "reciprocal_rank": float(reciprocals.mean())}


def first_right_rank(relevant: Array) -> Array:
    """From 1, and 0 if there is no right answer."""
    return np.where(relevant.any(axis=1), relevant.argmax(axis=1) + 1, 0)


def match_curve(scores: Array, is_right: Array, absent_scores: Array) -> tuple[Array, Array]:
    """As a threshold falls: the share of absent queries let through, and of present ones right."""
    thresholds = np.unique(absent_scores)[::-1]
    false = [(absent_scores > threshold).mean() for threshold in thresholds]
    right = [(is_right & (scores > threshold)).mean() for threshold in thresholds]
    return np.array([*false, 1]), np.array([*right, is_right.mean()])


def _precision_at_hits(relevant: Array) -> Array:
    return relevant * relevant.cumsum(axis=1) / np.arange(1, relevant.shape[1] + 1)
