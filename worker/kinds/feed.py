from mvweb.models import Change, Job
from mvweb.services.imports import feeds
from mvweb.services.imports.importing import Proposal
from mvweb.services.imports.report import Report
from mvweb.services.indexes import indexing
from search.errors import InputError
from search.sources.choices import UnclearError
from worker.kinds.ingest import record
from worker.progress import JobProgress


def run(job: Job, progress: JobProgress) -> None:
    """Sync a catalogue with its feed. Nobody is there to ask, so any doubt makes it fail."""

    def approve(proposal: Proposal) -> None:
        if warnings := proposal.report.warnings.values():
            raise InputError(f"{' '.join(warnings)} Nothing was changed.")

    def conclude(report: Report, change: Change | None) -> None:
        record(job, progress, report, change)
        feeds.note_sync(job)

    if not job.result:  # Else an earlier attempt got past this step.
        progress.stage("Downloading the feed")
        try:
            feeds.sync_of(job.catalog).run(progress, approve, conclude)
        except UnclearError as error:
            raise InputError(error.question) from error
    indexing.update_all(job.catalog, progress)
