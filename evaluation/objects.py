"""Scores a search for all products against photos whose objects have boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from search.imaging.crops import Box, overlaps

LEAST_OVERLAP = 0.5

# A product's key, and where it is.
Placed = tuple[str, Box]


@dataclass
class ObjectTally:
    photos: int = 0
    # Objects that are products of the catalogue, those that a search named, and the right ones.
    wanted: int = 0
    named: int = 0
    right: int = 0

    def add(self, named: Sequence[Placed], wanted: Sequence[Placed]) -> None:
        """One photo. Each wanted object makes at most one named one right."""
        self.photos += 1
        self.named += len(named)
        self.wanted += len(wanted)
        if named and wanted:
            fits = overlaps(*(np.array([box for _, box in side]) for side in (named, wanted)))
            is_same = np.array([[ours == theirs for theirs, _ in wanted] for ours, _ in named])
            is_right = is_same & (fits >= LEAST_OVERLAP)
            self.right += int(is_right[linear_sum_assignment(is_right, maximize=True)].sum())

    @property
    def rates(self) -> dict[str, float]:
        """F1 is the harmonic mean of the other two."""
        return {
            "precision": self.right / max(self.named, 1),
            "recall": self.right / max(self.wanted, 1),
            "f1": 2 * self.right / max(self.named + self.wanted, 1),
        }
