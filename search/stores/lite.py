"""Shares one Milvus Lite folder between processes: one hosts it, and the others are its clients."""

import atexit
import errno
import hashlib
import logging
import os
import socket
import stat
import time
from pathlib import Path

from filelock import FileLock, Timeout

from search.stores.base import StoreError

START_SECONDS = 60


def lite_uri(folder: Path) -> str:
    """The URI of the folder's server. If it has none, this process becomes its host."""
    address = _socket_folder(folder) / "milvus.sock"
    deadline = time.monotonic() + START_SECONDS
    while not _answers(address):
        # Only the host holds this lock, and the system frees it when the host dies.
        lock = FileLock(folder.with_suffix(".lock"), thread_local=False)
        try:
            lock.acquire(timeout=0.1)
        except Timeout:
            if time.monotonic() > deadline:
                raise StoreError(f"The process that holds {folder} does not answer") from None
        else:
            _host(folder, address, lock)
    return f"unix:{address}"


def _host(folder: Path, address: Path, lock: FileLock) -> None:
    from milvus_lite.adapter.grpc.server import start_server_in_thread

    address.unlink(missing_ok=True)
    # The client tries calls that Lite lacks, and does without them.
    logging.getLogger("grpc._server").addFilter(
        lambda log: "not implemented" not in log.getMessage()
    )
    # With more than one worker, concurrent writes are acknowledged and then lost in a crash.
    server, database, _ = start_server_in_thread(
        str(folder), host="unix", port=str(address), max_workers=1
    )

    @atexit.register
    def stop() -> None:
        server.stop(grace=2).wait()
        database.close()
        lock.release()


def _socket_folder(folder: Path) -> Path:
    # Not TMPDIR: that can differ between processes, and a socket's path holds about 100 bytes.
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    private = Path("/tmp", f"mvweb-{os.getuid()}-{name}")
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    # Lite has no authentication, so the folder's mode is all that keeps other users out.
    if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
        raise StoreError(f"{private} must be a folder that only this user can open; remove it")
    return private


def _answers(address: Path) -> bool:
    """A host that is paused counts as there, so that its clients meet their own deadlines."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(address)) in {0, errno.EAGAIN}
