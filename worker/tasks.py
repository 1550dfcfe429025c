from mvweb.celery import RUN_JOB, app
from worker import runner


@app.task(name=RUN_JOB)
def run_job(job_id: int) -> None:
    runner.run(job_id)
