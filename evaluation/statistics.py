"""How sure a figure is. Queries are the unit that is resampled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from search.arrays import Array

RESAMPLES = 2000


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float


def interval(values: Array, seed: int = 0) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean."""
    random, count = np.random.default_rng(seed), len(values)
    means = _means(lambda rows: values[random.integers(0, count, (rows, count))])
    low, high = np.quantile(means, [0.025, 0.975])
    return float(low), float(high)


def wilson_interval(rate: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of a rate, which unlike the bootstrap's has a width at 0 and at 1."""
    pull = 1.96**2 / count
    centre = (rate + pull / 2) / (1 + pull)
    margin = (pull * rate * (1 - rate) + pull**2 / 4) ** 0.5 / (1 + pull)
    return max(0.0, min(rate, centre - margin)), min(1.0, max(rate, centre + margin))


def paired_difference(left: Array, right: Array, seed: int = 0) -> Difference:
    """Left minus right on the same queries, with a two-sided sign-flip permutation test."""
    gaps, random = left - right, np.random.default_rng(seed)
    means = _means(lambda rows: gaps * random.choice((-1, 1), (rows, len(gaps))))
    as_extreme = int((np.abs(means) >= abs(gaps.mean()) - 1e-12).sum())
    return Difference(float(gaps.mean()), *interval(gaps, seed), (as_extreme + 1) / (RESAMPLES + 1))


def _means(draw: Callable[[int], Array], rows: int = 100) -> Array:
    return np.concatenate([draw(rows).mean(axis=1) for _ in range(RESAMPLES // rows)])
