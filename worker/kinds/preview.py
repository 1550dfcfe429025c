from dataclasses import asdict

from mvweb.models import Job
from mvweb.services.imports import uploads
from mvweb.services.imports.importing import NoPicturesError
from search.errors import InputError
from search.sources.choices import UnclearError
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Find out what importing an upload or a feed would do."""
    try:
        with uploads.opened(job) as work:
            progress.update(**uploads.as_preview(job, work.preview(progress)))
    except NoPicturesError as error:
        progress.update(result=asdict(error.report))  # It says why each file was left out.
        raise
    except UnclearError as error:
        asked = {"question": error.question, "guesses": error.guesses}
        progress.update(result=asked | {"tables": [asdict(error.table)]})
        raise InputError(error.question) from error
