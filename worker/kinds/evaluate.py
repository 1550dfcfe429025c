from mvweb.models import Job
from mvweb.services.experiments import evaluating
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    evaluating.run(job, progress)
