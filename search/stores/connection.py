"""The connection to Milvus: a server by its URI, or Milvus Lite by its folder."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING

from search.stores.base import RestingError, StoreError
from search.stores.lite import lite_uri

if TYPE_CHECKING:
    from pymilvus import MilvusClient

# It gets the client and the seconds that it may take. Every action is safe to repeat.
type Action[Result] = Callable[[MilvusClient, float], Result]

# The deadlines of one call. Lite gets longer, since it takes one call at a time on busy cores.
SERVER_ASK_SECONDS = 3
LITE_ASK_SECONDS = 10
JOB_SECONDS = 60
# After a failure, searches leave Milvus alone for this long.
REST_SECONDS = 20
# A job waits this long for a server, which is enough for one to start again.
PATIENCE_SECONDS = 150
# The pauses between three attempts, which are enough to get past a stale connection.
AT_ONCE = (0, 0)


class Milvus:
    """It connects on first use, and again after a failure."""

    def __init__(self, location: str | Path, token: str = "") -> None:
        self._location, self._token = location, token
        self._client: MilvusClient | None = None
        self._connecting = threading.Lock()
        self._resting_until = 0.0
        # The collections that this client has seen loaded.
        self.loaded: set[str] = set()
        self.is_server = str(location).startswith(("http://", "https://"))
        self.ask_seconds: float = SERVER_ASK_SECONDS if self.is_server else LITE_ASK_SECONDS

    def ask[Result](self, action: Action[Result]) -> Result:
        """For a user who is waiting, and can be answered without Milvus."""
        start = time.monotonic()
        if start < self._resting_until:
            raise RestingError("Milvus has just failed")
        if self._resting_until:  # This call finds out whether it is back, and others rest on.
            self._resting_until = start + REST_SECONDS
        try:
            return self._repeated(action, self.ask_seconds, start + self.ask_seconds, AT_ONCE)
        except StoreError:
            # When Lite fails at once, one collection is damaged, and the others may still serve.
            if self.is_server or time.monotonic() - start >= self.ask_seconds:
                self._resting_until = time.monotonic() + REST_SECONDS
            raise

    def insist[Result](self, action: Action[Result]) -> Result:
        """For a job, which cannot go on without it."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        pauses = repeat(1) if self.is_server else AT_ONCE
        return self._repeated(action, JOB_SECONDS, give_up, pauses)

    def collection_names(self) -> list[str]:
        return self.ask(lambda client, seconds: list(client.list_collections(timeout=seconds)))

    def _repeated[Result](
        self, action: Action[Result], seconds: float, give_up: float, pauses: Iterable[float]
    ) -> Result:
        """Try again after each of the pauses, until it is time to give up."""
        from grpc import RpcError
        from pymilvus import MilvusException

        remaining = iter(pauses)
        while True:
            client = None
            try:
                client = self._connected()
                result = action(client, seconds)
            except (MilvusException, RpcError) as error:
                self._close(client)
                pause = next(remaining, None)
                if pause is None or time.monotonic() + pause >= give_up:
                    raise StoreError(f"Milvus failed: {error}") from error
                time.sleep(pause)
            else:
                self._resting_until = 0
                return result

    def _connected(self) -> MilvusClient:
        from pymilvus import MilvusClient

        with self._connecting:
            place = self._location
            uri = lite_uri(place) if isinstance(place, Path) else place
            if self._client is None:
                logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # It raises what it logs.
                self.loaded.clear()
                self._client = MilvusClient(
                    uri, token=self._token, timeout=self.ask_seconds, dedicated=True
                )
            return self._client

    def _close(self, client: MilvusClient | None) -> None:
        """Another thread may have replaced it already."""
        with self._connecting:
            if self._client is not client:
                return
            self._client = None
        if client:
            client.close()
