from mvweb.models import Job
from mvweb.services.indexes import indexing
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Build one method's index, or bring all of the catalogue's indexes up to date."""
    if method := job.params.get("method"):
        indexing.update(job.catalog, method, progress, job.params.get("overrides"))
    else:
        indexing.update_all(job.catalog, progress)
