"""Waitress, which takes in a whole request before Django sees it, with two guards.

It stores no large body from a stranger, and stalled connections make room for new ones.
"""

import contextlib
import io
import resource
import socket
from typing import Any, cast

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.server import BaseWSGIServer, create_server
from waitress.utilities import RequestEntityTooLarge

from mvweb.services.access import allowances
from mvweb.services.query.searching import MAX_SEARCHES

MOST_CONNECTIONS = 500
# A connection may also have a file for its body, and the rest is for databases and indexes.
FILES_PER_CONNECTION = 6
WANTED_FILES = 8192


def http_server(listener: socket.socket) -> BaseWSGIServer:
    capacity = min(MOST_CONNECTIONS, _raise_file_limit() // FILES_PER_CONNECTION)
    # Behind a TLS proxy, only the proxy can reach this port, so what it says is believed.
    proxy: dict[str, Any] = {
        "trusted_proxy": "*",
        "trusted_proxy_headers": {"x-forwarded-proto", "x-forwarded-for"},
    }
    server = create_server(
        get_wsgi_application(),
        sockets=[listener],
        threads=MAX_SEARCHES + 8,  # So that a refusal, or a page, never waits.
        recv_bytes=1 << 18,
        inbuf_overflow=allowances.ANYONE_BYTES,
        connection_limit=capacity,
        asyncore_use_poll=True,
        max_request_body_size=settings.MVWEB.max_upload_mb * 10**6,
        ident="mvweb",
        **(proxy if settings.MVWEB.https else {}),
    )
    assert isinstance(server, BaseWSGIServer)
    server.channel_class = _Connection
    return server


def _raise_file_limit() -> int:
    """How many files the process may have open. macOS starts it with 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < WANTED_FILES:  # No limit at all may be given as -1.
        wanted = hard if 0 <= hard < WANTED_FILES else WANTED_FILES
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return soft if soft >= 0 else WANTED_FILES


class _Nowhere:
    """A buffer that keeps nothing."""

    def append(self, data: bytes) -> None:
        pass

    def __len__(self) -> int:
        return 0

    def getfile(self) -> io.BytesIO:
        return io.BytesIO()

    def close(self) -> None:
        pass


class _Request(HTTPRequestParser):
    """Django gets a stranger's large request without its body, and refuses it as it would any."""

    headers: dict[str, str]
    _allowed_bytes: int | None = None

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        size = max(self.content_length, self.body_bytes_received)
        if self.error or self.body_rcv is None or size <= allowances.ANYONE_BYTES:
            return consumed
        if self._allowed_bytes is None:
            self._allowed_bytes = self._allowance()
            if self._allowed_bytes == allowances.ANYONE_BYTES:
                self.body_rcv.getbuf().close()
                self.body_rcv.buf = cast(Any, _Nowhere())
                self.headers["CONTENT_LENGTH"] = "0"
        # Up to this size the body is read, since a browser that is cut off shows no answer.
        if size > max(self._allowed_bytes, allowances.SEARCHER_BYTES):
            self.completed, self.connection_close, self.headers["CONNECTION"] = True, True, "close"
            if self._allowed_bytes != allowances.ANYONE_BYTES:
                self.error = RequestEntityTooLarge(f"may have up to {self._allowed_bytes} bytes")
            return len(data)
        return consumed

    def _allowance(self) -> int:
        headers = self.headers
        return allowances.body_bytes(headers.get("AUTHORIZATION", ""), headers.get("COOKIE", ""))


class _Connection(HTTPChannel):
    parser_class = _Request

    def add_channel(self, map: Any = None) -> None:
        """When the server is nearly full, the connection that has been silent longest is closed."""
        others = cast(dict[int, HTTPChannel], self.server.active_channels).values()
        # Waitress counts its listener and its trigger too, and stops accepting at the limit.
        if len(others) + 4 >= self.adj.connection_limit:
            waiting = [other for other in others if not other.requests]
            if waiting:
                min(waiting, key=lambda other: other.last_activity).handle_close()
        super().add_channel(map)
