"""Locks across threads, processes and machines, which are freed when their holder dies."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from django.conf import settings
from django.db import connection


def lock(name: str, shared: bool = False, wait: bool = True) -> AbstractContextManager[bool]:
    """Gives whether it was taken, which it always is with `wait`."""
    return (_in_postgresql if connection.vendor == "postgresql" else _on_file)(name, shared, wait)


@contextmanager
def _on_file(name: str, shared: bool, wait: bool) -> Iterator[bool]:
    (folder := settings.MVWEB.home / "locks").mkdir(exist_ok=True)
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    with (folder / name).open("a") as file:
        try:
            fcntl.flock(file, mode)
            is_taken = True
        except BlockingIOError:
            is_taken = False
        yield is_taken


@contextmanager
def _in_postgresql(name: str, shared: bool, wait: bool) -> Iterator[bool]:
    key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)

    def call(function: str) -> object:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_{function}{'_shared' * shared}(%s)", [key])
            return cursor.fetchone()[0]

    is_taken = call("advisory_lock" if wait else "try_advisory_lock") is not False
    try:
        yield is_taken
    finally:
        if is_taken:
            call("advisory_unlock")
