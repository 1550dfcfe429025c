"""The one way that a job runs, in a worker or in a command's own process."""

import logging
import time
import traceback
from pkgutil import resolve_name

from django.db import OperationalError, connection
from django.utils import timezone

from mvweb.models import Job
from mvweb.services import jobs
from mvweb.services.catalog import history, lifecycle
from mvweb.services.storage import garbage
from mvweb.tracing import traced
from search.errors import InputError
from worker.progress import JobLostError, JobProgress

RECORDING_ATTEMPTS = 30

logger = logging.getLogger(__name__)


def run(job_id: int) -> None:
    if job := jobs.claim(job_id):
        with traced(f"job={job.pk}"):
            logger.info("Started: %r", job.title)
            _run(job, JobProgress(job))
            # Where no server runs, this is the only occasion to let go of what has expired.
            history.expire()
            lifecycle.expire()
            garbage.collect(seconds=60)


def _run(job: Job, progress: JobProgress) -> None:
    error, ending = "", "Done"
    try:
        progress.log("Started")
        with progress.reporting(), garbage.paused():
            resolve_name(f"worker.kinds.{job.kind}:run")(job, progress)
    except JobLostError:
        return
    except InputError as mistake:
        error, ending = str(mistake), "Failed"
    except Exception as crash:
        error, ending = f"{type(crash).__name__}: {crash}", f"Failed\n{traceback.format_exc()}"
    logger.info("%s", error or ending)
    state = Job.State.FAILED if error else Job.State.DONE
    for attempts_left in reversed(range(RECORDING_ATTEMPTS)):
        try:
            progress.row.update(
                state=state, error=error, ended=timezone.now(), log=jobs.log_line(ending.strip())
            )
            return
        except OperationalError:  # The database is restarting, or its disk is the full one.
            if not attempts_left:
                raise
            connection.close()
            time.sleep(1)
