"""What the index of a local-feature method stores."""

from dataclasses import dataclass

from search.arrays import Array
from search.local.vocabulary import Tree
from search.records import Record


@dataclass(frozen=True, eq=False)
class Vocabulary(Record):
    # One for each detector. Their words are numbered one after another.
    trees: tuple[Tree, ...]
    # The weight of each word.
    idf: Array


@dataclass(frozen=True, eq=False)
class LocalViews(Record):
    # The arrays of an `InvertedFile`.
    starts: Array
    postings: Array
    # For each view: the total weight of its histogram, and its width and height.
    masses: Array
    sizes: Array
    # A view's keypoints are the rows `bounds[view]:bounds[view + 1]` of the two that follow.
    bounds: Array
    frames: Array
    descriptors: Array
