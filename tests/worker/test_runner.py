import socket
import subprocess
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from mvweb.models import Catalog, Job
from mvweb.services import jobs
from mvweb.services.indexes import indexing
from search.errors import InputError
from search.parallel import on_all_cores
from worker import runner


@pytest.fixture
def job(transactional_db):
    return jobs.create_index_update(Catalog.objects.create(name="shop"))


def run_with(monkeypatch, job, work):
    monkeypatch.setattr(indexing, "update_all", lambda catalog, progress: work(progress))
    runner.run(job.pk)
    job.refresh_from_db()


def dead_owner():
    with subprocess.Popen(["true"]) as process:
        return f"{socket.gethostname()} {process.pid} x"


def test_a_job_is_claimed_exactly_once(job):
    def claim(_):
        try:
            return jobs.claim(job.pk) is not None
        finally:
            connection.close()

    assert sum(on_all_cores(claim, range(20))) == 1


@pytest.mark.parametrize(
    ("error", "shown", "has_trace"),
    [(InputError("Fix it"), "Fix it", False), (OSError("disk full"), "OSError: disk full", True)],
)
def test_a_mistake_and_a_crash_both_fail_and_can_be_retried(
    monkeypatch, job, error, shown, has_trace
):
    def fail(progress):
        raise error

    run_with(monkeypatch, job, fail)
    assert (job.state, job.error, "Traceback" in job.log) == ("failed", shown, has_trace)
    jobs.retry(job)
    run_with(monkeypatch, job, lambda progress: None)
    assert (job.state, job.error) == ("done", "")


def test_a_cancelled_job_stops_at_its_next_report(monkeypatch, job):
    reached = []

    def work(progress):
        progress.stage("Working", 10)
        jobs.cancel(job)
        progress.advance()
        reached.append(True)

    run_with(monkeypatch, job, work)
    assert (job.state, reached) == ("cancelled", [])


def test_time_left_follows_the_pace_so_far():
    started = timezone.now() - timedelta(seconds=10)
    job = Job(state="running", stage_started=started, done=25, total=100)
    assert job.seconds_left == pytest.approx(30, abs=3)


def test_a_dead_workers_job_is_queued_again_but_not_for_ever(job):
    for expected in ("queued", "queued", "failed"):
        Job.objects.update(state="running", owner=dead_owner(), touched=timezone.now())
        jobs.release_orphans()
        assert Job.objects.get().state == expected


def test_a_job_on_another_machine_is_released_only_once_it_is_silent(job):
    for silence, expected in ((1, "running"), (600, "queued")):
        touched = timezone.now() - timedelta(seconds=silence)
        Job.objects.update(state="running", owner="elsewhere 1 x", touched=touched)
        jobs.release_orphans()
        assert Job.objects.get().state == expected
