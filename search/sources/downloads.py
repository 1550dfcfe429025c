"""Downloads pictures and feeds, and never from a private address unless its host is allowed."""

import io
import ipaddress
import re
import socket
import ssl
import time
from collections.abc import Collection, Mapping
from typing import NamedTuple
from urllib.parse import unquote

import truststore
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, MaxRetryError, NewConnectionError
from urllib3.util.connection import create_connection

from search import images
from search.errors import InputError
from search.sources.listing import BareLink, Link
from search.sources.tables.opening import MAX_TABLE_BYTES

PARALLEL = 8
SECONDS = 120
FEED_SECONDS = 600
TIMEOUT = urllib3.Timeout(connect=10, read=30)
RETRY = urllib3.Retry(
    total=8,
    connect=2,
    read=2,
    other=0,
    status=3,
    redirect=5,
    status_forcelist=(429, 500, 502, 503, 504),
    backoff_factor=0.3,
    retry_after_max=SECONDS,
    raise_on_status=False,
)
CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
WEB_PAGE = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<[?!][^>]{0,300}>\s*){0,3}<(!doctype html|html|head|body)\b",
    re.IGNORECASE,
)


class UnreachableError(InputError):
    pass


class Downloaded(NamedTuple):
    photo: images.Photo
    # The headers with which to ask next time, so that an unchanged picture is not sent again.
    conditions: dict[str, str]


class Downloader:
    def __init__(self, allowed: Collection[str] = ()) -> None:
        """`allowed` has the hosts, with or without a port, that may have private addresses."""

        class Guarded(HTTPConnection):
            # Each connection, also after a redirect, goes to the very address that was checked.
            def _new_conn(self) -> socket.socket:
                is_allowed = not {self.host, f"{self.host}:{self.port}"}.isdisjoint(allowed)
                try:
                    return _connect(self, is_allowed)
                except (OSError, UnicodeError) as error:
                    raise NewConnectionError(self, str(error)) from error

        class Plain(urllib3.HTTPConnectionPool):
            ConnectionCls = Guarded

        class Secure(urllib3.HTTPSConnectionPool):
            ConnectionCls = type("GuardedTls", (Guarded, HTTPSConnection), {"default_port": 443})

        # The system's own certificates, which Python does not find by itself on every platform.
        trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._pools = urllib3.PoolManager(
            maxsize=PARALLEL, timeout=TIMEOUT, retries=RETRY, ssl_context=trust
        )
        self._pools.pool_classes_by_scheme = {"http": Plain, "https": Secure}

    def fetch(self, link: Link, conditions: Mapping[str, str]) -> Downloaded | None:
        """A picture. None if the conditions say that it has not changed."""
        try:
            return self._get(link.label, conditions, images.MAX_BYTES, SECONDS)
        except UnreachableError:
            if not isinstance(link, BareLink):
                raise
        return self._get(
            link.label.replace("https", "http", 1), conditions, images.MAX_BYTES, SECONDS
        )

    def fetch_feed(self, url: str, label: str) -> bytes:
        """Errors name it by its label, since a feed's address is often a secret."""
        try:
            downloaded = self._get(url, {}, MAX_TABLE_BYTES, FEED_SECONDS)
        except InputError as error:
            raise InputError(label + str(error).removeprefix(_without_login(url))) from error
        return downloaded.photo.data if downloaded else b""

    def _get(
        self, url: str, conditions: Mapping[str, str], max_bytes: int, seconds: int
    ) -> Downloaded | None:
        name, headers = _without_login(url), {"User-Agent": "mvweb", **conditions}
        try:
            if login := urllib3.util.parse_url(url).auth:
                headers |= urllib3.make_headers(basic_auth=unquote(login))
            with self._pools.request("GET", name, headers=headers, preload_content=False) as reply:
                if reply.status == 304 and conditions:
                    reply.drain_conn()
                    return None
                if reply.status != 200:
                    raise InputError(f"the server answered {reply.status} {reply.reason}")
                found = {ask: reply.headers.get(told) for told, ask in CONDITIONS.items()}
                photo = images.Photo(name, _body(reply, max_bytes, seconds))
                if WEB_PAGE.match(photo.data):
                    raise InputError("it gives a web page; use the link to the file itself")
        except (InputError, HTTPError, ValueError) as error:
            cause = str(getattr(error, "reason", error)).rpartition("): ")[2]
            # A bad certificate is no reason to go on without one.
            is_unreachable = isinstance(error, MaxRetryError) and "CERTIFICATE" not in cause
            raise (UnreachableError if is_unreachable else InputError)(
                f"{name}: {cause}"
            ) from error
        return Downloaded(photo, {ask: value for ask, value in found.items() if value})


def _without_login(url: str) -> str:
    return re.sub("(?<=://)[^/?#]*@", "", url, count=1)


def without_date(conditions: Mapping[str, str]) -> dict[str, str]:
    """Only the conditions that also notice a file which has been replaced by an older one."""
    return {ask: value for ask, value in conditions.items() if ask != CONDITIONS["Last-Modified"]}


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        if parsed in ipaddress.ip_network("64:ff9b::/96"):
            parsed = ipaddress.IPv4Address(parsed.packed[-4:])
        else:
            parsed = parsed.ipv4_mapped or parsed.sixtofour or parsed
    return parsed.is_global and not parsed.is_multicast


def _connect(connection: HTTPConnection, is_allowed: bool) -> socket.socket:
    found = socket.getaddrinfo(connection.host, connection.port, type=socket.SOCK_STREAM)
    *others, last = addresses = [str(one[4][0]) for one in found]
    if not (is_allowed or all(map(is_public, addresses))):
        raise InputError(
            f"{connection.host} has a private address; allow it with MVWEB_PICTURE_HOSTS"
        )
    for address in others:
        try:
            return create_connection((address, connection.port), connection.timeout)
        except OSError:
            continue
    return create_connection((last, connection.port), connection.timeout)


def _body(reply: urllib3.BaseHTTPResponse, max_bytes: int, seconds: int) -> bytes:
    data, deadline = io.BytesIO(), time.monotonic() + seconds
    while max(data.tell(), reply.length_remaining or 0) <= max_bytes:
        if not (chunk := reply.read1(1 << 16)):
            return data.getvalue()
        if time.monotonic() > deadline:
            raise InputError(f"the download took more than {seconds} seconds")
        data.write(chunk)
    raise InputError(f"the file is over the limit of {max_bytes // 10**6} MB")
