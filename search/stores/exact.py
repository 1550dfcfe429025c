from dataclasses import dataclass

import numpy as np

from search.arrays import Array


@dataclass(frozen=True, eq=False)
class ExactStore:
    """In memory. It stands in for Milvus in a temporary index, and is its oracle in tests."""

    ids: Array
    vectors: Array

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        return list(self.ids[np.argsort(-(queries @ self.vectors.T))[:, :limit]])
