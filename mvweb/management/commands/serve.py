import contextlib
import ctypes
import platform
import re
import socket
import threading
from typing import Any

import psutil
from django.conf import settings
from django.core.management.base import CommandError, CommandParser
from django.db import connection
from kombu.exceptions import OperationalError

from mvweb.management import qr
from mvweb.management.base import MvwebCommand
from mvweb.management.http_server import http_server
from mvweb.management.stopping import until_stopped
from mvweb.management.supervisor import Supervisor
from mvweb.models import ActiveIndex
from mvweb.services import jobs
from mvweb.services.access import accounts
from mvweb.services.indexes import index_files, indexing, presets
from mvweb.services.query import searching
from mvweb.services.query.question import Question
from search.corpus import Progress
from search.errors import InputError
from search.images import Photo, to_jpeg
from search.imaging import generated
from search.methods import DEFAULT_METHOD
from search.stores.base import StoreError

EVERY_ADDRESS = {"0.0.0.0", "::"}
LOOPBACK = re.compile(r"http://(127\.|localhost:|\[::1\])")
M_TOP_PAD, M_ARENA_MAX = -2, -8  # From glibc's malloc.h.


class Command(MvwebCommand):
    help = "Start the web server, Milvus Lite and the workers. Ctrl-C stops them all."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="0.0.0.0 lets phones connect")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--no-workers", action="store_true", help="they run elsewhere")

    def handle(self, *, host: str, port: int, no_workers: bool, **_: Any) -> None:
        with until_stopped():
            self._serve(host, port, no_workers)
        self.note("Stopped.")

    def _serve(self, host: str, port: int, no_workers: bool) -> None:
        _reuse_freed_memory()
        names = _names_of(host)
        settings.ALLOWED_HOSTS += names
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on {host}:{port}: {error}") from error
        try:
            jobs.prepare_broker()
        except OperationalError as error:
            raise CommandError(f"Cannot reach MVWEB_BROKER_URL: {error}") from error
        try:
            index_files.milvus().collection_names()  # This also makes it the host of Milvus Lite.
        except StoreError as error:
            self.note(f"Searches go without Milvus until it answers. {error}")
        indexing.queue_rebuilds()
        server = http_server(listener)
        with Supervisor(not no_workers), until_stopped():
            threading.Thread(target=_warm_up, daemon=True).start()
            self._announce([f"http://{name}:{listener.getsockname()[1]}" for name in names])
            server.run()

    def _announce(self, addresses: list[str]) -> None:
        self.stdout.write(f"mvweb is at {' and '.join(f'{one}/' for one in addresses)}")
        if path := accounts.setup_path():
            self.stdout.write(f"Create the first account: {addresses[0]}{path}")
        self.stdout.flush()
        if reachable := [one for one in addresses if not LOOPBACK.match(one)]:
            address = f"{reachable[0]}/"
            self.note(f"On a phone, scan this for {address}\n{qr.drawn(address)}")


def _reuse_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        # With a heap for each thread, each would stay as large as its largest photo.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        # SIFT would spend a third of its time on getting fresh pages for its pyramid.
        ctypes.CDLL(None).mallopt(M_TOP_PAD, 64 << 20)


def _names_of(host: str) -> list[str]:
    """What a browser may call this server."""
    if host not in EVERY_ADDRESS:
        return [f"[{host}]" if ":" in host else host]
    addresses = [one for card in psutil.net_if_addrs().values() for one in card]
    return [
        *(one.address for one in addresses if one.family == socket.AF_INET),
        socket.gethostname(),
    ]


def _warm_up() -> None:
    """Load the networks now, so that the first search is as fast as the rest."""
    if row := ActiveIndex.objects.filter(method=DEFAULT_METHOD, view_count__gt=0).first():
        with contextlib.suppress(InputError):
            photos = [Photo("warm-up", to_jpeg(generated.package(0)))]
            searching.search(Question(row.catalog, photos, is_quick=True))
            # This machine may have no worker, and so a cache that no job has filled.
            presets.restored(row.method, row.settings).equip(Progress())
            searching.search(Question(row.catalog, photos))
    connection.close()
