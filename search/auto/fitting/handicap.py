"""How much lower a product with studio pictures alone scores than one with phone photos."""

import numpy as np

from search.arrays import Array, unit
from search.auto.fitting.sample import Sample
from search.auto.space import Space

MAX_HANDICAP = 2


def measure_handicap(sample: Sample, space: Space) -> float:
    """From the looks that have both kinds of view. `scorer.with_noise` explains the noise."""
    vectors, noises = space(sample.rows), []
    lacks_photos = ~np.isin(sample.products, sample.products[~sample.is_studio])
    for row in np.flatnonzero(sample.is_retake) if lacks_photos.any() else ():
        is_alike = (sample.looks == sample.looks[row]) & (np.arange(len(vectors)) != row)
        if (is_studio := is_alike & sample.is_studio).any():
            noises.append([_noise(vectors[row], vectors[views]) for views in (is_studio, is_alike)])
    if not noises:
        return 1
    by_studio, by_all = np.median(noises, axis=0)
    return float(np.clip(by_studio / by_all, 1, MAX_HANDICAP))


def _noise(photo: Array, views: Array) -> float:
    cosine = np.clip(photo @ unit(views.mean(axis=0)), 0.01, 0.999)
    return float(1 / cosine**2 - 1)
