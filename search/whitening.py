"""Linear maps that are fitted on a catalogue's own features."""

from dataclasses import dataclass

import numpy as np

from search.arrays import Array
from search.records import Record

MAX_DIRECTIONS = 384


@dataclass(frozen=True, eq=False)
class Whitening(Record):
    """Centres vectors, and shrinks them along the directions in which one product's views vary."""

    centre: Array
    directions: Array
    shrinkage: Array

    @classmethod
    def fit(
        cls, centre: Array, deviations: Array, width: int, stress: Array | float = 1
    ) -> Whitening:
        """The covariance is `deviations.T @ deviations`, plus trace / width on the diagonal.

        `stress` multiplies each row's part in it, and leaves that diagonal as it is.
        """
        stressed = deviations * np.sqrt(stress, dtype=np.float32).reshape(-1, 1)
        variances, directions = principal_axes(stressed, MAX_DIRECTIONS)
        floor = np.square(deviations).sum() / width
        # Whitening scales a direction by 1 / sqrt(its variance + floor). Times sqrt(floor), which
        # changes no cosine, all other directions stay as they are.
        shrinkage = 1 - np.sqrt(floor / (variances + floor))
        return cls(*(one.astype(np.float32) for one in (centre, directions, shrinkage)))

    def __call__(self, vectors: Array) -> Array:
        centred = vectors - self.centre
        return centred - (centred @ self.directions * self.shrinkage) @ self.directions.T


def principal_axes(rows: Array, most: int) -> tuple[Array, Array]:
    """The largest eigenvalues of `rows.T @ rows` above zero, and their vectors as columns."""
    is_wide = len(rows) < rows.shape[1]
    values, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = np.flatnonzero(values > 1e-5 * values.max(initial=1e-6))[::-1][:most]
    values, vectors = values[kept], vectors[:, kept]
    return values, rows.T @ vectors / np.sqrt(values) if is_wide else vectors
