"""The space in which `auto` compares pictures: two layers, joined and whitened."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from search.arrays import Array, unit
from search.encoders.encoder import TransformerFeatures
from search.records import Record
from search.whitening import Whitening


def joined(features: Iterable[TransformerFeatures]) -> Array:
    """A row for each picture: its embedding, followed by its inner layer's mean."""
    return np.array([np.concatenate([picture.embedding, picture.inner]) for picture in features])


@dataclass(frozen=True, eq=False)
class Space(Record):
    # These weigh the two layers against each other.
    scales: Array
    whitening: Whitening

    def __call__(self, rows: Array) -> Array:
        """Unit vectors for the rows that `joined` gives."""
        return unit(self.whitening(rows * self.scales))
