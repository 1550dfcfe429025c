"""The space in which `auto` compares pictures: two joined layers, whitened by how views vary."""

from typing import NamedTuple

import numpy as np

from search.arrays import Array, Arrays, unit
from search.auto.samples import PARTS, Sample
from search.whitening import Whitening

MAX_DEVIATIONS = 1000
SYNTHETIC_WEIGHT = 0.5
# Studio pictures of one look often differ in what identifies it, such as colour, so they say less
# than phone photos do about what to ignore.
STUDIO_WEIGHT = 0.2
# Differences between real phone photos are just what a query will have, so they are shrunk harder.
PHONE_STRESS = 10
STRANGER_WEIGHT = 2
# Of the step from studio pictures to phone photos. Over few products, it is mostly their own look.
KINDS_WEIGHT, FEW_PRODUCTS = 0.3, 10


class Space(NamedTuple):
    scales: Array
    whitening: Whitening

    def __call__(self, joined: Array) -> Array:
        return unit(self.whitening(joined * self.scales))

    def arrays(self) -> Arrays:
        return {"scales": self.scales, **self.whitening._asdict()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Space":
        return cls(arrays["scales"], Whitening(*(arrays[name] for name in Whitening._fields)))


def fit_space(sample: Sample, weights: Array, real_weight: float, products: Array) -> Space:
    """`weights` has one for each part. Only `products` tell how views vary."""
    real, synthetic = sample.real, sample.synthetic
    everything = np.vstack([real.vectors, sample.strangers.vectors])
    spreads = np.sqrt(everything.var(axis=0).reshape(len(PARTS), -1).sum(axis=1))
    width = everything.shape[1] // len(PARTS)
    scales = np.repeat(weights / np.maximum(spreads, 1e-9), width).astype(np.float32)

    sizes = np.bincount(real.products)
    means = np.add.reduceat(real.vectors, np.cumsum(sizes) - sizes) / sizes[:, None]
    # Strangers keep the centre of a tiny catalogue from falling on its own products.
    centre = means.sum(axis=0) + STRANGER_WEIGHT * sample.strangers.vectors.mean(axis=0)
    centre /= len(means) + STRANGER_WEIGHT

    deviations, stress = [np.zeros((0, len(scales)))], [np.ones(0)]
    # What sets a product's front apart from its back is what identifies either, so it stays.
    takes, sums = np.bincount(sample.looks), np.zeros_like(real.vectors)
    np.add.at(sums, sample.looks, real.vectors)
    rows = np.flatnonzero(np.isin(real.products, products) & (takes[sample.looks] > 1))
    if real_weight and len(rows := rows[:: 1 + len(rows) // MAX_DEVIATIONS]):
        own = sample.looks[rows]
        trust = np.where(sample.is_studio[rows], STUDIO_WEIGHT, 1) * real_weight
        # A few rows are a poor estimate, and count for less.
        share = trust * takes[own] / (takes[own] - 1) / max(len(rows), 100)
        changes = real.vectors[rows] - sums[own] / takes[own, None]
        deviations.append(changes * np.sqrt(share)[:, None])
        stress.append(np.where(sample.is_studio[rows], 1, PHONE_STRESS))
    if len(rows := np.flatnonzero(np.isin(synthetic.products, products))):
        changes = synthetic.vectors[rows] - real.vectors[sample.sources[rows]]
        deviations.append(changes * np.sqrt(SYNTHETIC_WEIGHT / len(rows)))
        stress.append(np.ones(len(rows)))
    # Else the few products that have phone photos would resemble every query.
    kinds = (sample.is_studio, ~sample.is_studio)
    if fewer := min(len(np.unique(real.products[kind])) for kind in kinds):
        between = np.diff([real.vectors[kind].mean(axis=0) for kind in kinds], axis=0)
        deviations.append(between * KINDS_WEIGHT * fewer / (fewer + FEW_PRODUCTS))
        stress.append(np.ones(1))
    scaled = np.vstack(deviations).astype(np.float32) * scales
    return Space(scales, Whitening.fit(centre * scales, scaled, width, np.concatenate(stress)))
