"""Locks across threads, processes and machines, which are freed when their holder dies."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager

from django.conf import settings
from django.db import OperationalError, connection, connections

NEEDS_SESSIONS = (
    "mvweb cannot work through a pooler in transaction mode: "
    "point MVWEB_DATABASE_URL at the database itself, or at a pooler in session mode"
)


def lock(name: str, shared: bool = False, wait: bool = True) -> AbstractContextManager[bool]:
    """Gives whether it was taken, which it always is with `wait`."""
    return (_in_postgresql if connection.vendor == "postgresql" else _on_file)(name, shared, wait)


def require_sessions() -> None:
    """A lock belongs to a session, and such a pooler lets its clients share those."""
    if connection.vendor != "postgresql":
        return
    with closing(connections.create_connection("default")) as second:
        backends = []
        for client in (connection, second, connection):
            with client.cursor() as cursor:
                cursor.execute("SELECT pg_backend_pid()")
                backends.append(cursor.fetchone()[0])
    # With sessions, each client keeps a server process of its own.
    first, other, first_again = backends
    if first != first_again or first == other:
        raise OperationalError(NEEDS_SESSIONS)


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
        if is_taken and not call("advisory_unlock"):
            raise OperationalError(f"PostgreSQL has lost the lock {name}. {NEEDS_SESSIONS}")
