"""Writes a running job's progress to its row, and notices when the job is no longer ours."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DatabaseError, connection
from django.utils import timezone

from mvweb.models import Job
from mvweb.services.jobs import log_line
from search.corpus import Progress

HEARTBEAT_SECONDS = 10
REPORT_SECONDS = 0.3


class JobLostError(Exception):
    """The job was cancelled, deleted, or handed to another worker."""


class JobProgress(Progress):
    def __init__(self, job: Job) -> None:
        self.row = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, owner=job.owner)
        self._done, self._reported = 0, 0.0

    def stage(self, name: str, total: int = 0) -> None:
        self._done = 0
        self.update(stage=name, total=total, done=0, stage_started=timezone.now())

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._reported = time.monotonic()
            self.update(done=self._done)

    def log(self, message: str) -> None:
        self.row.update(log=log_line(message))

    def update(self, **fields: Any) -> None:
        if not self.row.update(**fields):
            raise JobLostError

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show that the job is alive, and copy the library's messages to its log."""
        stop, library, handler = threading.Event(), logging.getLogger("search"), _ToJobLog(self)

        def beat() -> None:
            while not stop.wait(HEARTBEAT_SECONDS):
                try:
                    self.row.update(touched=timezone.now())
                except DatabaseError:
                    connection.close()
            connection.close()

        threading.Thread(target=beat, daemon=True).start()
        library.addHandler(handler)
        library.propagate = False
        try:
            yield
        finally:
            stop.set()
            library.removeHandler(handler)
            library.propagate = True


class _ToJobLog(logging.Handler):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress

    def emit(self, record: logging.LogRecord) -> None:
        self.progress.log(record.getMessage())
