"""The space in which `auto` compares pictures: two layers, joined and whitened."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from search.arrays import Array, unit
from search.encoders.encoder import TransformerEncoder, TransformerFeatures
from search.pipeline.query import Query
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


def query_vectors(encoder: TransformerEncoder, space: Space, query: Query) -> Array:
    """A row for each photo."""
    rows = enumerate(joined(query.features(encoder)))
    return np.stack([query.once(photo, space, partial(space, row)) for photo, row in rows])
