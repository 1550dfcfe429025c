import numpy as np

from search.arrays import Array


class ExactStore:
    """In memory. It stands in for Milvus in a temporary index, and is its oracle in tests."""

    def __init__(self) -> None:
        self._ids: Array = np.empty(0, np.int64)
        self._vectors: Array = np.empty((0, 0), np.float32)

    @classmethod
    def of(cls, ids: Array, vectors: Array) -> "ExactStore":
        store = cls()
        store.upsert(ids, vectors)
        return store

    def upsert(self, ids: Array, vectors: Array) -> None:
        kept = ~np.isin(self._ids, ids)
        self._vectors = np.concatenate([self._vectors[kept], vectors]) if kept.any() else vectors
        self._ids = np.concatenate([self._ids[kept], ids])

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        return list(self._ids[np.argsort(-(queries @ self._vectors.T))[:, :limit]])

    def count(self) -> int:
        return len(self._ids)

    def drop(self) -> None:
        self._ids, self._vectors = self._ids[:0], self._vectors[:0]
