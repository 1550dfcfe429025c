from dataclasses import asdict

from mvweb.models import Job
from mvweb.services.imports import uploads
from mvweb.services.imports.importing import Import
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Find out what importing an uploaded archive would do."""
    with uploads.listed(job) as listing:
        report = Import(job.catalog, listing, job.params["sync"], is_dry_run=True).run(progress)
    progress.update(result=asdict(report))
    report.require_pictures()
