"""The vector store on Milvus."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array
from search.parallel import batched
from search.stores.base import StoreError
from search.stores.connection import Milvus

if TYPE_CHECKING:
    from pymilvus import MilvusClient

# Lite visits each row in Python, whatever its index. Beyond this, a scan is much quicker.
MOST_LITE_ROWS = 25_000
# Lite serves one call at a time, so a search waits behind one such write.
LITE_ROWS_PER_WRITE = 256
SERVER_ROWS_PER_WRITE = 2000
# A server indexes rows once they are flushed, and rations flushes.
SERVER_ROWS_PER_FLUSH = 10_000
FLAT = {"index_type": "FLAT"}
HNSW = {"index_type": "HNSW", "params": {"M": 16, "efConstruction": 100}}
# The candidates that a search of the graph keeps. A photo lies outside the crowd of a catalogue's
# own vectors, and with 1,000 the graph still missed one right answer in a hundred.
LEAST_EFFORT = 4096
# A strong read waits for the server's next tick, up to 0.2 s. A job ends on one, so that searches
# find its rows without waiting themselves.
STRONG, PROMPT = "Strong", "Eventually"


def is_worth_storing(milvus: Milvus, rows: int) -> bool:
    return milvus.is_server or rows <= MOST_LITE_ROWS


class MilvusStore:
    """One collection. It refuses to search while it has fewer than `expected_rows`."""

    def __init__(self, milvus: Milvus, name: str, expected_rows: int = 0) -> None:
        self._milvus, self._name, self._expected_rows = milvus, name, expected_rows
        self._is_checked = False
        self._written_rows = 0

    def nearest(self, queries: Array, limit: int) -> list[Array]:
        self._is_checked = self._is_checked or self._milvus.ask(self._is_whole)
        if not self._is_checked:
            raise StoreError(f"The collection {self._name} has lost rows")
        try:
            return self._milvus.ask(partial(self._search, queries, limit))
        except StoreError:
            self._is_checked = False  # It may come back without all its rows.
            raise

    def upsert(self, ids: Array, vectors: Array) -> None:
        """Call `settle` after the last one."""
        if not np.isfinite(vectors).all():
            raise ValueError("Milvus would store a vector that is not finite")
        if not self._written_rows:
            self._milvus.insist(partial(self._create, vectors.shape[1]))
        step = SERVER_ROWS_PER_WRITE if self._milvus.is_server else LITE_ROWS_PER_WRITE
        for some_ids, some_vectors in zip(batched(ids, step), batched(vectors, step), strict=True):
            self._milvus.insist(partial(self._write, some_ids, some_vectors))
        self._written_rows += len(ids)

    def settle(self) -> int:
        """Make what has been written quick to search, and give the number of all rows."""
        # Lite searches rows that are not flushed 30 times more slowly.
        if self._written_rows >= (SERVER_ROWS_PER_FLUSH if self._milvus.is_server else 1):
            self._milvus.insist(lambda client, seconds: client.flush(self._name, timeout=seconds))
        return self._milvus.insist(partial(self._count, STRONG))

    def is_whole(self) -> bool:
        return self._milvus.insist(self._is_whole)

    def drop(self, is_needed: bool = True) -> None:
        """Unless it `is_needed`, this does not wait for a Milvus that is down."""
        call = self._milvus.insist if is_needed else self._milvus.ask
        call(lambda client, seconds: client.drop_collection(self._name, timeout=seconds))
        self._milvus.loaded.discard(self._name)

    def _search(
        self, queries: Array, limit: int, client: MilvusClient, seconds: float
    ) -> list[Array]:
        self._load(client, seconds)
        effort = {"params": {"ef": max(2 * limit, LEAST_EFFORT)}} if self._milvus.is_server else {}
        answers = client.search(
            self._name,
            queries.tolist(),
            limit=limit,
            output_fields=["id"],
            search_params=effort,
            consistency_level=PROMPT,
            timeout=seconds,
        )
        return [np.array(hits.ids, np.int64) for hits in answers]

    def _is_whole(self, client: MilvusClient, seconds: float) -> bool:
        counts = (self._count(level, client, seconds) for level in (PROMPT, STRONG))
        return any(count >= self._expected_rows for count in counts)

    def _count(self, consistency: str, client: MilvusClient, seconds: float) -> int:
        if not client.has_collection(self._name, timeout=seconds):
            return 0
        self._load(client, seconds)
        [row] = client.query(
            self._name, "", ["count(*)"], consistency_level=consistency, timeout=seconds
        )
        return int(row["count(*)"])

    def _load(self, client: MilvusClient, seconds: float) -> None:
        if self._name not in self._milvus.loaded:
            client.load_collection(self._name, timeout=seconds)
            self._milvus.loaded.add(self._name)

    def _write(self, ids: Array, vectors: Array, client: MilvusClient, seconds: float) -> None:
        pairs = zip(ids.tolist(), vectors.tolist(), strict=True)
        rows = [{"id": row_id, "vector": vector} for row_id, vector in pairs]
        client.upsert(self._name, rows, timeout=seconds)

    def _create(self, width: int, client: MilvusClient, seconds: float) -> None:
        """An earlier attempt may have been cut off between the two steps."""
        from pymilvus import DataType

        if not client.has_collection(self._name, timeout=seconds):
            schema = client.create_schema(auto_id=False)
            schema.add_field("id", DataType.INT64, is_primary=True)
            schema.add_field("vector", DataType.FLOAT_VECTOR, dim=width)
            client.create_collection(self._name, schema=schema, timeout=seconds)
            self._milvus.loaded.discard(self._name)
        if not client.list_indexes(self._name, timeout=seconds):
            index = client.prepare_index_params()
            index.add_index(
                "vector", metric_type="IP", **(HNSW if self._milvus.is_server else FLAT)
            )
            # The collection is empty, and the client would wait half a second for nothing.
            client.create_index(self._name, index, timeout=seconds, sync=False)
