"""The one way that a job runs, in a worker or in a command's own process."""

import traceback
from pkgutil import resolve_name

from django.utils import timezone

from mvweb.models import Job
from mvweb.services import jobs
from search.errors import InputError
from worker.progress import JobLostError, JobProgress


def run(job_id: int) -> None:
    job = jobs.claim(job_id)
    if job is None:
        return
    progress, error = JobProgress(job), ""
    progress.log("Started")
    try:
        with progress.reporting():
            resolve_name(f"worker.kinds.{job.kind}:run")(job, progress)
    except JobLostError:
        return
    except InputError as mistake:
        error = str(mistake)
    except Exception as crash:
        error = f"{type(crash).__name__}: {crash}"
        progress.log(traceback.format_exc().strip())
    progress.row.update(
        state=Job.State.FAILED if error else Job.State.DONE,
        error=error,
        ended=timezone.now(),
        log=jobs.log_line("Failed" if error else "Done"),
    )
