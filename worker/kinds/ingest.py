from dataclasses import asdict

from django.core.files.storage import default_storage

from mvweb.models import Job
from mvweb.services import importing, indexing, uploads
from search.sources.catalog import read_files
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Import an uploaded archive, and make it searchable."""
    key = job.params["archive"]
    if default_storage.exists(key):  # It is gone if an earlier attempt got past this step.
        with uploads.opened(key, job.params["label"]) as archive:
            report = importing.import_listing(job.catalog, read_files(archive), progress)
        progress.update(result=asdict(report))
        progress.log(report.summary)
        report.require_pictures()
        default_storage.delete(key)
    indexing.update_all(job.catalog, progress)
