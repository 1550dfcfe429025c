"""Second-order visual phrases: pairs of words on neighbouring keypoints."""

import numpy as np
from scipy.spatial.distance import cdist

from search.arrays import Array, bounds_of, ranges
from search.local.keypoints import SCALE


def distinct_words(owners: Array, words: Array, word_count: int) -> tuple[Array, Array]:
    """One entry per keypoint and word, sorted by keypoint."""
    return np.divmod(np.unique(owners.astype(np.int64) * word_count + words), word_count)


def phrases(frames: Array, owners: Array, words: Array, word_count: int, reach: float) -> Array:
    """The key `i * word_count + j`, with i < j, of each occurrence of a phrase.

    Two keypoints are neighbours if either lies within `reach` times the other's scale.
    """
    covers = cdist(frames[:, :2], frames[:, :2], "sqeuclidean") <= (reach * frames[:, SCALE]) ** 2
    left, right = np.nonzero(np.triu(covers | covers.T, 1))
    bounds = bounds_of(np.bincount(owners, minlength=len(frames)))
    sizes = np.diff(bounds)
    # Every word of the left keypoint goes with every word of the right one.
    first = ranges(bounds[left], bounds[left + 1])
    right = np.repeat(right, sizes[left])
    first, second = (
        words[np.repeat(first, sizes[right])],
        words[ranges(bounds[right], bounds[right + 1])],
    )
    keys = np.minimum(first, second) * word_count + np.maximum(first, second)
    return keys[first != second]


def selected(keys: Array, products: Array, threshold: float, min_count: int) -> Array:
    """Which occurrences, given in order of key, are of a phrase that passes equation 2.

    A phrase passes if count(phrase, product) / ln(count(phrase)) reaches the threshold for any
    product.
    """
    if not len(keys):
        return np.zeros(0, bool)
    phrase = np.cumsum(np.diff(keys, prepend=keys[0]) != 0)
    span = int(products.max()) + 1
    pairs, counts = np.unique(phrase * span + products, return_counts=True)
    totals = np.bincount(phrase)
    best = np.zeros(len(totals), np.int64)
    np.maximum.at(best, pairs // span, counts)
    return ((best / np.log(np.maximum(totals, 2)) >= threshold) & (totals >= min_count))[phrase]
