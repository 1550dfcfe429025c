"""What the index of `auto` stores."""

from dataclasses import dataclass

import numpy as np

from search.arrays import Array, unit
from search.auto.signals import Strangers
from search.auto.space import Space
from search.auto.verdict import UNCALIBRATED, Calibration
from search.evidence.patches import PatchSpace
from search.fusion import Fusion
from search.records import Record


@dataclass(frozen=True)
class Recipe(Record):
    """How a catalogue of this kind is ranked, unless a setting says otherwise."""

    fusion: Fusion
    patch_weight: float


@dataclass(frozen=True, eq=False)
class Quality(Record):
    """How the catalogue's trials went, for its page to show."""

    # For each trial: whether the right product came first, and whether its photos were real.
    is_right: Array
    is_real: Array
    # How many different products, twins apart, the trials were of.
    products: int
    # Pairs of product ids, the most often confused first.
    confused: Array


@dataclass(frozen=True, eq=False)
class AutoModel(Record):
    space: Space
    patch_space: PatchSpace
    # They shorten a vector to a sketch.
    sketch_axes: Array
    recipe: Recipe
    strangers: Strangers
    # Both come from the trials, so the trials themselves run without them.
    calibration: Calibration = UNCALIBRATED
    quality: Quality | None = None

    def shortened(self, vectors: Array) -> Array:
        return unit(vectors @ self.sketch_axes)

    def sketches(self, vectors: Array) -> Array:
        return np.round(127 * self.shortened(vectors)).astype(np.int8)


@dataclass(frozen=True, eq=False)
class AutoViews(Record):
    """Each array has a row for each view."""

    vectors: Array
    # The vectors' main components, as bytes. The shortlist is drawn from them.
    sketches: Array
    is_studio: Array
    # The encoder's own embedding of the picture, and of its product's name if names are read.
    embeddings: Array
    names: Array | None
