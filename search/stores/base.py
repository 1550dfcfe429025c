from typing import Protocol

from search.arrays import Array

MAX_NEAREST = 16_384  # A Milvus server's limit on one search.


class VectorStore(Protocol):
    """Unit vectors by integer id."""

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        """For each query, the ids with the largest inner product, best first."""


class StoreError(Exception):
    """The store cannot be reached, or is damaged."""


class RestingError(StoreError):
    """The store has just failed, and was not asked again."""
