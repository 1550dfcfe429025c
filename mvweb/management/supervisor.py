"""Keeps the workers running beside the web server, starts the feeds' syncs, and clears up."""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading

from django.conf import settings
from django.db import connection

from mvweb.services import jobs
from mvweb.services.catalog import feedback, history, lifecycle
from mvweb.services.imports import feeds, uploads
from mvweb.services.indexes import open_indexes
from mvweb.services.query import usage
from mvweb.services.storage import garbage
from search.encoders.checkpoint import cache_folder

# Only one takes training, so that an import never waits behind it.
WORKER_QUEUES = (("cpu",), ("gpu", "cpu"))
CHECK_SECONDS = 3

logger = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, has_workers: bool) -> None:
        self._queues = WORKER_QUEUES if has_workers else ()
        self._workers: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        for worker in self._workers.values():
            _kill(worker)
        jobs.release_orphans(crashed=False)
        usage.write()

    def _watch(self) -> None:
        while True:
            try:
                for queues in self._queues:
                    if queues not in self._workers or self._workers[queues].poll() is not None:
                        self._workers[queues] = _start(queues)
                jobs.sweep()
                feedback.expire()
                uploads.expire_previews()
                history.expire()
                lifecycle.expire()
                garbage.collect()
                open_indexes.close_unused()
                usage.write()
                usage.expire_words()
                feeds.queue_due()
            except Exception:
                connection.close()
                logger.exception("Checking the workers and jobs failed")
            if self._stopping.wait(CHECK_SECONDS):
                return


def _start(queues: tuple[str, ...]) -> subprocess.Popen[bytes]:
    # The child starts in another folder, where relative paths would mean something else.
    resolved = {
        "MVWEB_HOME": str(settings.MVWEB.home),
        "MVWEB_ENCODER": settings.MVWEB.encoder,
        "MVWEB_DETECTOR": settings.MVWEB.detector,
        "MVWEB_CACHE": str(cache_folder()),
    }
    options = [f"--queue={queue}" for queue in queues]
    return subprocess.Popen(
        [sys.executable, "-m", "mvweb", "worker", "--supervised", *options],
        cwd=settings.PACKAGE.parent,  # So that no other `search` or `worker` package is found.
        env=os.environ | resolved,
        stdin=subprocess.PIPE,
        start_new_session=True,
    )


def _kill(worker: subprocess.Popen[bytes]) -> None:
    """Jobs resume where they stopped, so there is nothing to wait for."""
    if worker.poll() is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
