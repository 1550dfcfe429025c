from typing import Protocol

from search.arrays import Array

MAX_NEAREST = 16_384  # A Milvus server's limit on one search.


class VectorStore(Protocol):
    """Unit vectors by integer id."""

    def upsert(self, ids: Array, vectors: Array) -> None: ...

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        """For each query, the ids with the largest inner product, best first."""

    def count(self) -> int: ...

    def drop(self) -> None: ...


class StoreError(Exception):
    """The store cannot be reached, or is damaged."""
