"""Progress on stderr, for a command's own work and for the jobs that it waits for."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from django.conf import settings
from django.core.management.base import CommandError
from django.db import connection
from rich.console import Console

from mvweb.models import Job
from mvweb.services import jobs
from search.corpus import Progress
from search.methods import DEFAULT_METHOD

POLL_SECONDS = 0.2
WORKER_WAIT_SECONDS = 3


class Bar(Progress):
    def __init__(self, display: rich.progress.Progress) -> None:
        self._display, self._task = display, display.add_task("", visible=False)

    def stage(self, name: str, total: int = 0) -> None:
        self._display.remove_task(self._task)
        self._task = self._display.add_task(name, total=total or None)

    def advance(self, steps: int = 1) -> None:
        self._display.advance(self._task, steps)

    def log(self, message: str) -> None:
        self._display.console.out(message, highlight=False)


@contextmanager
def progress_bar(shown: bool = True) -> Iterator[Bar]:
    console = Console(stderr=True)
    with rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not (shown and console.is_terminal),
    ) as display:
        yield Bar(display)


def run_job(job: Job) -> Job:
    """See a job to its end. Ctrl-C cancels it."""
    from worker import runner  # A command that runs no job does without its imports.

    with progress_bar() as bar:
        watcher = threading.Thread(target=_watch, args=(job.pk, bar), daemon=True)
        watcher.start()
        try:
            if settings.MVWEB.broker_url:
                jobs.send(job)
                watcher.join(WORKER_WAIT_SECONDS)
            while watcher.is_alive():
                runner.run(job.pk)  # Does nothing while a live worker has the job.
                watcher.join(1)
        except KeyboardInterrupt:
            jobs.cancel(job)
            watcher.join()
            raise
    ended = Job.objects.filter(pk=job.pk).first()
    if ended is None or ended.state != Job.State.DONE:
        raise CommandError((ended and ended.error) or "The job was cancelled")
    return ended


def run_index_update(job: Job) -> None:
    """See to its end the job that follows a change. If it does not get there, say what stands."""
    state = (
        f"The catalogue has been changed, but its index is behind until `mvweb index --catalog "
        f"{job.catalog.name} --method {DEFAULT_METHOD}` or the next import has run."
    )
    try:
        run_job(job)
    except KeyboardInterrupt:
        raise CommandError(f"Interrupted. {state}", returncode=130) from None
    except CommandError as error:
        raise CommandError(f"{str(error).rstrip('.')}. {state}") from error


def _watch(job_id: int, bar: Bar) -> None:
    stage, done, logged = None, 0, 0
    while job := Job.objects.filter(pk=job_id).first():
        if job.stage_started != stage:
            stage, done = job.stage_started, 0
            bar.stage(job.stage or "Waiting", job.total)
        bar.advance(job.done - done)
        # A failure ends in one line, and the job's page has the rest.
        if job.state != Job.State.FAILED:
            for line in job.log[logged:].splitlines():
                if (message := line.partition(" ")[2]) not in {"Started", "Done"}:
                    bar.log(message)
        done, logged = job.done, len(job.log)
        if not job.is_active:
            break
        time.sleep(POLL_SECONDS)
    connection.close()
