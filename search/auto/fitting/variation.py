"""Fits the space to how one product's views vary, so that those differences count for less."""

from typing import NamedTuple

import numpy as np

from search.arrays import Array, bounds_of
from search.auto.fitting.sample import Sample
from search.auto.fitting.synthesis import Synthetic
from search.auto.space import Space, joined, parts_of
from search.whitening import Whitening

MAX_REAL_DEVIATIONS = 1000
# Fewer real views than this are a poor estimate, and count in proportion.
ENOUGH_REAL_DEVIATIONS = 100
SYNTHETIC_WEIGHT = 0.5
# Studio pictures of one look often differ in what identifies it, such as colour, so they say less
# than phone photos do about what to ignore.
STUDIO_WEIGHT = 0.2
# Differences between real phone photos are just what a query will have, so they are shrunk harder.
PHONE_STRESS = 10
# The strangers count as this many products in the centre, which keeps that off a tiny catalogue's.
STRANGER_WEIGHT = 2
KIND_STEP_WEIGHT = 0.3
# With this few products of a kind, half of the step between the kinds is put down to their look.
KIND_STEP_PRODUCTS = 10


class Deviations(NamedTuple):
    """Rows whose outer products add up to a covariance, and `Whitening.fit`'s stress for each."""

    rows: Array
    stress: Array


def fit_space(
    sample: Sample,
    synthetic: Synthetic,
    inner_weight: float,
    real_weight: float,
    is_teaching: Array,
) -> Space:
    """Only the sample's rows that are `is_teaching` tell how views vary."""
    strangers = joined(synthetic.strangers)
    widths = [len(part) for part in parts_of(synthetic.strangers[0])]
    scales = part_scales(np.vstack([sample.rows, strangers]), widths, inner_weight)

    sizes = np.bincount(sample.products)
    means = np.add.reduceat(sample.rows, bounds_of(sizes)[:-1]) / sizes[:, None]
    centre = means.sum(axis=0) + STRANGER_WEIGHT * strangers.mean(axis=0)
    centre /= len(means) + STRANGER_WEIGHT

    parts = (
        _within_looks(sample, is_teaching, real_weight),
        _from_sources(sample, synthetic, is_teaching),
        _between_kinds(sample),
    )
    deviations = np.vstack([part.rows for part in parts]).astype(np.float32) * scales
    stress = np.concatenate([part.stress for part in parts])
    return Space(scales, Whitening.fit(centre * scales, deviations, widths[0], stress))


def part_scales(rows: Array, widths: list[int], inner_weight: float) -> Array:
    """A factor for each column of the rows, whose parts have these widths.

    The embeddings get equal shares of a total variance of 1. The last part is the inner layer,
    whose standard deviation becomes `inner_weight`.
    """
    variances = np.add.reduceat(rows.var(axis=0), bounds_of(np.array(widths))[:-1])
    embeddings = len(widths) - 1
    wanted = np.append(np.full(embeddings, embeddings**-0.5), inner_weight)
    return np.repeat(wanted / np.maximum(np.sqrt(variances), 1e-9), widths).astype(np.float32)


def _within_looks(sample: Sample, is_teaching: Array, weight: float) -> Deviations:
    """Each view less the mean of its look. What sets a front apart from a back identifies both."""
    # The kinds stay apart, or a product's studio picture would be drawn towards all phone photos.
    groups = np.unique(2 * sample.looks + sample.is_studio, return_inverse=True)[1]
    takes, sums = np.bincount(groups), np.zeros_like(sample.rows)
    np.add.at(sums, groups, sample.rows)
    rows = np.flatnonzero(is_teaching & (takes[groups] > 1) & (weight > 0))
    rows = rows[:: 1 + len(rows) // MAX_REAL_DEVIATIONS]
    looks, is_studio = groups[rows], sample.is_studio[rows]
    changes = sample.rows[rows] - sums[looks] / takes[looks, None]
    # n / (n - 1) is Bessel's correction, since each mean comes from the same n views.
    weights = weight * np.where(is_studio, STUDIO_WEIGHT, 1) * takes[looks] / (takes[looks] - 1)
    weights /= max(len(rows), ENOUGH_REAL_DEVIATIONS)
    return Deviations(changes * np.sqrt(weights)[:, None], np.where(is_studio, 1, PHONE_STRESS))


def _from_sources(sample: Sample, synthetic: Synthetic, is_teaching: Array) -> Deviations:
    """Each synthetic photo less the view that it was made from."""
    is_used = is_teaching[synthetic.sources]
    changes = synthetic.rows[is_used] - sample.rows[synthetic.sources[is_used]]
    return Deviations(
        changes * np.sqrt(SYNTHETIC_WEIGHT / max(len(changes), 1)), np.ones(len(changes))
    )


def _between_kinds(sample: Sample) -> Deviations:
    """The step from studio pictures to phone photos, or those would resemble every query."""
    kinds = (sample.is_studio, ~sample.is_studio)
    products = min(len(np.unique(sample.products[is_of_kind])) for is_of_kind in kinds)
    if not products:
        return Deviations(sample.rows[:0], np.ones(0))
    step = np.diff([sample.rows[is_of_kind].mean(axis=0) for is_of_kind in kinds], axis=0)
    return Deviations(
        step * KIND_STEP_WEIGHT * products / (products + KIND_STEP_PRODUCTS), np.ones(1)
    )
