"""The vector store on Milvus: a server by its URI, or Milvus Lite by its folder."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from search.arrays import Array
from search.stores.base import StoreError
from search.stores.lite import lite_uri

if TYPE_CHECKING:
    from pymilvus import MilvusClient

Result = TypeVar("Result")

ROWS_PER_WRITE = 256  # Lite serves one call at a time, so a search waits behind one such write.
FLAT = {"index_type": "FLAT"}
HNSW = {"index_type": "HNSW", "params": {"M": 24, "efConstruction": 200}}
CALL = {"retry_times": 0}  # The client would retry a dead host for minutes; `call` replaces it.


class Milvus:
    """A connection that is made on first use, and again after the server has gone away."""

    def __init__(self, location: str | Path, token: str = "") -> None:
        self._location, self._token = location, token
        self._client: MilvusClient | None = None
        self._connecting = threading.Lock()
        self.loaded: set[str] = set()
        # Lite's approximate indexes gain little, and a server's are what make it scale.
        self.is_server = str(location).startswith(("http://", "https://"))

    def call(self, action: Callable[["MilvusClient"], Result]) -> Result:
        """Every action is safe to repeat."""
        from grpc import RpcError
        from pymilvus import MilvusException

        failure = None
        for _ in range(3):
            try:
                return action(self.connect())
            except (MilvusException, RpcError) as error:
                failure, self._client = error, None
        raise StoreError(f"Milvus failed: {failure}") from failure

    def connect(self) -> "MilvusClient":
        from pymilvus import MilvusClient

        with self._connecting:
            place = self._location
            uri = lite_uri(place) if isinstance(place, Path) else place
            if self._client is None:
                logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # It raises what it logs.
                self.loaded.clear()
                self._client = MilvusClient(uri, token=self._token, timeout=10, dedicated=True)
            return self._client

    def collection_names(self) -> list[str]:
        return self.call(lambda client: list(client.list_collections(**CALL)))


class MilvusStore:
    """One collection. It refuses to search while it has fewer than `expected_rows`."""

    def __init__(self, milvus: Milvus, name: str, expected_rows: int = 0) -> None:
        self._milvus, self._name, self._unchecked_rows = milvus, name, expected_rows

    def upsert(self, ids: Array, vectors: Array) -> None:
        if not np.isfinite(vectors).all():
            raise ValueError("Milvus would store a vector that is not finite")
        self._milvus.call(lambda client: self._create(client, vectors.shape[1]))
        for start in range(0, len(ids), ROWS_PER_WRITE):
            part = slice(start, start + ROWS_PER_WRITE)
            self._write(ids[part], vectors[part])
        # Lite searches rows that are not flushed 30 times more slowly. A server rations flushes.
        if not self._milvus.is_server:
            self._milvus.call(lambda client: client.flush(self._name, **CALL))

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        if self._unchecked_rows and self.count() < self._unchecked_rows:
            raise StoreError(f"The collection {self._name} has lost rows")
        self._unchecked_rows = 0
        effort = {"params": {"ef": min(2 * limit + 64, 2**15)}} if self._milvus.is_server else {}
        options = {"limit": limit, "output_fields": ["id"], "search_params": effort, **CALL}
        answers = self._read(lambda client: client.search(self._name, queries.tolist(), **options))
        return [np.array(hits.ids, np.int64) for hits in answers]

    def count(self) -> int:
        if not self._milvus.call(lambda client: client.has_collection(self._name, **CALL)):
            return 0
        rows = self._read(lambda client: client.query(self._name, "", ["count(*)"], **CALL))
        return int(rows[0]["count(*)"])

    def drop(self) -> None:
        self._milvus.call(lambda client: client.drop_collection(self._name, **CALL))
        self._milvus.loaded.discard(self._name)

    def _write(self, ids: Array, vectors: Array) -> None:
        pairs = zip(ids.tolist(), vectors.tolist(), strict=True)
        rows = [{"id": row_id, "vector": vector} for row_id, vector in pairs]
        self._milvus.call(lambda client: client.upsert(self._name, rows, **CALL))

    def _read(self, action: Callable[["MilvusClient"], Result]) -> Result:
        def once_loaded(client: "MilvusClient") -> Result:
            if self._name not in self._milvus.loaded:
                client.load_collection(self._name, **CALL)
                self._milvus.loaded.add(self._name)
            return action(client)

        return self._milvus.call(once_loaded)

    def _create(self, client: "MilvusClient", width: int) -> None:
        from pymilvus import DataType

        if client.has_collection(self._name, **CALL):
            return
        schema = client.create_schema(auto_id=False)
        schema.add_field("id", DataType.INT64, is_primary=True)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=width)
        index = client.prepare_index_params()
        index.add_index("vector", metric_type="IP", **(HNSW if self._milvus.is_server else FLAT))
        client.create_collection(
            self._name, schema=schema, index_params=index, consistency_level="Strong", **CALL
        )
