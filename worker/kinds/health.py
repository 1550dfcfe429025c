from mvweb.models import Job
from mvweb.services.catalog import health
from mvweb.services.indexes import indexing, open_indexes
from search.methods import DEFAULT_METHOD
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Look for faults in a catalogue, including its newest products."""
    indexing.update(job.catalog, DEFAULT_METHOD, progress)
    try:
        progress.update(result={"findings": health.examine(job.catalog, progress)})
    finally:
        open_indexes.close_all()  # A worker would not notice when the catalogue is deleted.
