import numpy as np

from search.arrays import Array


class ExactStore:
    """The plainest vector store, against which the Milvus one is tested."""

    def __init__(self) -> None:
        self._vectors: dict[int, Array] = {}

    def upsert(self, ids: Array, vectors: Array) -> None:
        self._vectors.update(zip(ids.tolist(), vectors, strict=True))

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        scores = queries @ np.stack(list(self._vectors.values())).T
        return list(np.array(list(self._vectors))[np.argsort(-scores)[:, :limit]])

    def count(self) -> int:
        return len(self._vectors)

    def drop(self) -> None:
        self._vectors.clear()
