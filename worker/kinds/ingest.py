from dataclasses import asdict

from django.db import transaction

from mvweb.models import Job
from mvweb.services.imports import uploads
from mvweb.services.imports.importing import Import
from mvweb.services.indexes import indexing
from mvweb.services.storage import garbage
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Import an uploaded archive, and make it searchable."""
    if not job.result:  # Else an earlier attempt got past this step.
        with uploads.listed(job) as listing:
            sync, is_confirmed = job.params["sync"], job.params["is_confirmed"]
            report = Import(job.catalog, listing, sync, is_confirmed=is_confirmed).run(progress)
        report.require_pictures()
        progress.log(report.summary)
        with transaction.atomic():
            progress.update(result=asdict(report))
            garbage.discard([job.params["archive"]])
    indexing.update_all(job.catalog, progress)
