"""Measures of rankings, for validation, training and evaluation alike.

`relevant` has a row for each query, which is true at the ranks that hold a right answer.
"""

import numpy as np

from search.arrays import Array

# Confidence assumes that this share of searches is for products that the catalogue lacks.
ABSENT_SHARE = 0.1
BINS = 5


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


def reliability(
    confidences: Array, is_right: Array, is_absent: Array
) -> tuple[Array, Array, Array]:
    """For each fifth of the scale that has queries: their mean confidence, share right, and number.

    Any absent products are weighted to be `ABSENT_SHARE` of all, as confidence assumes.
    """
    weights, bins = prior_weights(is_absent), np.minimum((confidences * BINS).astype(int), BINS - 1)
    counts = np.bincount(bins, minlength=BINS)
    totals, said, right = (
        np.bincount(bins, weights * values, BINS)[counts > 0]
        for values in (1, confidences, is_right)
    )
    return said / totals, right / totals, counts[counts > 0]


def prior_weights(is_absent: Array) -> Array:
    """A weight for each query. They add up to 1, of which any absent ones have `ABSENT_SHARE`."""
    absent, present = max(is_absent.sum(), 1), max((~is_absent).sum(), 1)
    weights = np.where(is_absent, ABSENT_SHARE / absent, (1 - ABSENT_SHARE) / present)
    return weights / weights.sum()


def _precision_at_hits(relevant: Array) -> Array:
    return relevant * relevant.cumsum(axis=1) / np.arange(1, relevant.shape[1] + 1)
