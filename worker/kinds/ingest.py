from dataclasses import asdict

from mvweb.models import Change, Job
from mvweb.services.imports import feeds, uploads
from mvweb.services.imports.importing import Proposal
from mvweb.services.imports.report import Report
from mvweb.services.indexes import indexing
from worker.progress import JobProgress


class AskAgainError(Exception):
    """The import would remove something that its preview did not show."""


def record(job: Job, progress: JobProgress, report: Report, change: Change | None) -> None:
    """Call it in the import's transaction. If the job is cancelled, this undoes everything."""
    progress.update(result=asdict(report))
    progress.log(report.summary)
    if change:
        Change.objects.filter(pk=change.pk).update(job=job)


def run(job: Job, progress: JobProgress) -> None:
    """Import what a preview has shown and make it searchable, or become a new preview."""

    def approve(proposal: Proposal) -> None:
        if not uploads.has_consent(job, proposal):
            progress.update(**uploads.as_preview(job, proposal, is_repeated=True))
            raise AskAgainError

    def conclude(report: Report, change: Change | None) -> None:
        record(job, progress, report, change)
        uploads.discard_files(job.params["archive"])
        if hours := job.params.get("hours"):
            feeds.follow(job.catalog, job.params["url"], hours)

    if not job.result:  # Else an earlier attempt got past this step.
        try:
            with uploads.opened(job) as work:
                work.run(progress, approve, conclude)
        except AskAgainError:
            return
    indexing.update_all(job.catalog, progress)
