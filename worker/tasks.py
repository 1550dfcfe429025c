"""The Celery app, with its tasks."""

from mvweb.celery import app
from mvweb.services import jobs
from mvweb.services.indexes import extraction
from worker import runner

__all__ = ["app"]


@app.task(name="worker.run_job")
def run_job(job_id: int) -> None:
    runner.run(job_id)


@app.task(name="worker.help")
def help_with(group: str) -> None:
    """One batch at a time, so that jobs which are queued meanwhile get their turn."""
    if extraction.compute_batch(group):
        jobs.ask_for_help(group)
