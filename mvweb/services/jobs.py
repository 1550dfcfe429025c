"""A job's life as a row: created, sent, claimed, and cancelled, retried or released."""

import logging
import os
import socket
import sqlite3
import uuid
from contextlib import closing
from datetime import timedelta
from typing import Any

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import Q, Value
from django.db.models.functions import Concat
from django.utils import timezone

from mvweb.models import Batch, Catalog, Job
from mvweb.models.job import ACTIVE, IMPORTS, RETRYABLE
from mvweb.services.errors import BusyError
from mvweb.services.storage.locks import lock

SILENT_AFTER = timedelta(seconds=90)
RESEND_AFTER = timedelta(seconds=30)
MAX_CRASHES, MAX_QUEUED = 3, 200

logger = logging.getLogger(__name__)


def create(kind: str, title: str, catalog: Catalog, queue: str = "cpu", **params: Any) -> Job:
    # An index update follows a change that is already made, and a catalogue queues only one.
    if (kind, params) != ("index", {}) and Job.objects.filter(state="queued").count() >= MAX_QUEUED:
        raise BusyError(f"{MAX_QUEUED} jobs are waiting. Try again when some have run.")
    return Job.objects.create(kind=kind, title=title, catalog=catalog, queue=queue, params=params)


def create_index_update(catalog: Catalog, is_sent: bool = False) -> Job:
    """One waiting update serves any number of changes. Call it in the change's transaction."""
    waiting = catalog.jobs.filter(kind="index", params={}, state=Job.State.QUEUED)
    with transaction.atomic():
        # Writing to the row keeps a worker from claiming it before the change can be seen.
        job = waiting.first() if waiting.update(touched=timezone.now()) else None
        job = job or create("index", f"Update the indexes of {catalog.name}", catalog)
    return send(job) if is_sent else job


def send(job: Job) -> Job:
    transaction.on_commit(lambda: _publish(job))
    return job


def ask_for_help(group: str) -> None:
    _send_task("worker.help", group, "cpu")


def claim(job_id: int) -> Job | None:
    """The job, if this call won it."""
    release_orphans()
    owner = f"{socket.gethostname()} {os.getpid()} {uuid.uuid4().hex}"
    Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
        state=Job.State.RUNNING, owner=owner, touched=timezone.now()
    )
    return Job.objects.filter(pk=job_id, owner=owner).select_related("catalog").first()


def cancel(job: Job, even_if_applied: bool = False) -> bool:
    """Whether it was stopped, which a running job notices when it next reports progress.

    An import that has changed its catalogue goes on, so that its products can be found.
    """
    active = Job.objects.filter(pk=job.pk, state__in=ACTIVE)
    if not even_if_applied:
        active = active.filter(~Q(kind__in=IMPORTS) | Q(result={}))
    ending = {"state": Job.State.CANCELLED, "ended": timezone.now(), "log": log_line("Cancelled")}
    return bool(active.update(**ending))


def retry(job: Job, is_sent: bool = True) -> bool:
    """Whether it was queued again."""
    return requeue(job, Q(state__in=RETRYABLE), is_sent, log=log_line("Retrying"))


def requeue(job: Job, condition: Q, is_sent: bool = True, **fields: Any) -> bool:
    """Queue the job afresh with these fields, if its row still meets the condition."""
    fresh = {"error": "", "crashes": 0, "ended": None}
    is_queued = Job.objects.filter(condition, pk=job.pk).update(**_queued(), **fresh, **fields)
    if is_queued and is_sent:
        send(job)
    return bool(is_queued)


def release_orphans(crashed: bool = True) -> None:
    """Queue again the jobs whose process is gone, unless they keep taking their process down."""
    for job in Job.objects.filter(state=Job.State.RUNNING).defer("log", "result"):
        if _is_alive(job):
            continue
        row = Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, owner=job.owner)
        crashes = job.crashes + crashed
        if crashes >= MAX_CRASHES:
            error = f"Its worker died {crashes} times. The machine may be out of memory."
            row.update(state=Job.State.FAILED, error=error, ended=timezone.now())
        else:
            overdue = {"touched": timezone.now() - RESEND_AFTER}
            row.update(**_queued() | overdue, crashes=crashes, log=log_line("Interrupted"))


def sweep() -> None:
    """Make up for dead workers and lost messages. A repeated message is harmless."""
    release_orphans()
    stale = Job.objects.filter(state=Job.State.QUEUED, touched__lte=timezone.now() - RESEND_AFTER)
    for job in stale.order_by("pk"):
        Job.objects.filter(pk=job.pk).update(touched=timezone.now())
        _publish(job)
    with transaction.atomic():
        if not Job.objects.filter(state=Job.State.RUNNING).exists():
            Batch.objects.all().delete()
    if not settings.MVWEB.broker_url:
        from mvweb.celery import BROKER_FILE

        # Kombu keeps delivered messages for ever.
        with closing(sqlite3.connect(BROKER_FILE, timeout=30)) as broker, broker:
            broker.execute("DELETE FROM kombu_message WHERE NOT visible")


def prepare_broker() -> None:
    """Create the queues. Processes that do so at the same moment would collide on SQLite."""
    from mvweb.celery import app

    with lock("broker"), app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=1)
        for queue in app.conf.task_queues:
            queue(connection.default_channel).declare()


def log_line(message: str) -> Concat:
    return Concat("log", Value(f"{timezone.now():%H:%M:%S} {message}\n"))


def _queued() -> dict[str, Any]:
    no_progress = {"stage": "", "done": 0, "total": 0}
    return {"state": Job.State.QUEUED, "owner": "", "touched": timezone.now(), **no_progress}


def _publish(job: Job) -> None:
    _send_task("worker.run_job", job.pk, job.queue)


def _send_task(name: str, argument: object, queue: str) -> None:
    from mvweb.celery import app

    try:
        app.send_task(name, [argument], queue=queue, retry=False)
    except Exception as error:  # Each transport has errors of its own.
        logger.warning("The broker did not take a message; no work is lost: %s", error)


def _is_alive(job: Job) -> bool:
    if timezone.now() - job.touched > SILENT_AFTER:
        return False
    host, pid, _ = job.owner.split()
    try:
        return (
            host != socket.gethostname()
            or psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
        )
    except psutil.NoSuchProcess:
        return False
