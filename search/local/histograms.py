"""Distances between sparse histograms, and their early fusion."""

from typing import Literal

import numpy as np

from search.arrays import Array
from search.fusion import Fusion
from search.local.inverted_file import Postings

Similarity = Literal["intersection", "min-max", "tf-idf"]


def distances(kind: Similarity, query: Array, found: Postings, masses: Array) -> Array:
    """From a query's term weights to every holder. `masses` has each holder's total weight."""
    asked, held = query[found.terms], found.weights
    if kind == "tf-idf":
        # Half the L1 distance between the two histograms, each scaled to a sum of 1.
        asked, held = (
            asked / max(query.sum(), 1e-30),
            held / np.maximum(masses, 1e-30)[found.holders],
        )
    shared = np.bincount(found.holders, np.minimum(asked, held), len(masses))
    if kind == "intersection":
        return 1 / (1 + shared)
    if kind == "min-max":
        shared = shared / np.maximum(query.sum() + masses - shared, 1e-30)
    return np.maximum(1 - shared, 0)


def fuse(found: Postings, groups: Array, sizes: Array, fusion: Fusion) -> Postings:
    """Merge the histograms of holders into those of their groups, which have these sizes."""
    pairs, pair = np.unique(found.terms * len(sizes) + groups[found.holders], return_inverse=True)
    terms, holders = np.divmod(pairs, len(sizes))
    if fusion is Fusion.EF_AVG:
        return Postings(terms, holders, np.bincount(pair, found.weights) / sizes[holders])
    weights = np.zeros(len(pairs))
    np.maximum.at(weights, pair, found.weights.astype(float))
    return Postings(terms, holders, weights)


def joined(parts: list[Postings]) -> Postings:
    return Postings(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
