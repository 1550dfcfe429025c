"""The space in which `auto` compares pictures: their features, joined and whitened."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from search.arrays import Array, unit
from search.encoders.encoder import TransformerEncoder, TransformerFeatures
from search.pipeline.query import Query
from search.records import Record
from search.whitening import Whitening


def parts_of(picture: TransformerFeatures) -> list[Array]:
    """Its embedding, its tuned embedding if it has one, and last its inner layer's mean."""
    parts = (picture.embedding, picture.tuned, picture.inner)
    return [part for part in parts if part is not None]


def joined(features: Iterable[TransformerFeatures]) -> Array:
    """A row for each picture, with its parts side by side."""
    return np.array([np.concatenate(parts_of(picture)) for picture in features])


@dataclass(frozen=True, eq=False)
class Space(Record):
    # These weigh the parts against each other.
    scales: Array
    whitening: Whitening

    def __call__(self, rows: Array) -> Array:
        """Unit vectors for the rows that `joined` gives."""
        return unit(self.whitening(rows * self.scales))


def query_vectors(encoder: TransformerEncoder, space: Space, query: Query) -> Array:
    """A row for each photo."""
    rows = enumerate(joined(query.features(encoder)))
    return np.stack([query.once(photo, space, partial(space, row)) for photo, row in rows])
