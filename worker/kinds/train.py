from mvweb.models import Job
from mvweb.services.experiments import training
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    training.run(job.model, progress)
