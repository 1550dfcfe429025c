import io
import os
from pathlib import Path

import pytest
from django.conf import settings
from django.core.management import call_command
from hypothesis import settings as hypothesis

from evaluation.speed.installation import Installation
from mvweb.models import Catalog, Job
from mvweb.services.storage import files
from tests.helpers import PictureServer, shop, write
from tests.remembering import remember_keypoints_and_scenes
from tests.system.services import Services
from worker import runner

hypothesis.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
hypothesis.load_profile("seeded")

TEST_DATA = os.environ.get("MVWEB_TEST_DATA")


def pytest_runtest_setup(item):
    # Once it is set, a missing browser or service fails the test that needs it.
    if item.get_closest_marker("real") and not TEST_DATA:
        pytest.skip("MVWEB_TEST_DATA is not set")


@pytest.fixture(scope="session")
def data():
    return Path(TEST_DATA).resolve()


@pytest.fixture(scope="session")
def services():
    with Services() as running:
        yield running


@pytest.fixture(scope="session")
def tiny():
    return settings.MVWEB.encoder


@pytest.fixture
def installed(tmp_path):
    """An installation whose commands run as processes of their own."""
    names = ("MVWEB_ENCODER", "MVWEB_DETECTOR", "MVWEB_SYNTHETIC_VIEWS")
    return Installation(tmp_path / "home", {name: os.environ[name] for name in names})


@pytest.fixture
def with_real_networks(tmp_path):
    """Such an installation with the real encoder and detector."""
    return Installation(tmp_path / "home", {"MVWEB_SYNTHETIC_VIEWS": "24"})


@pytest.fixture
def mvweb(transactional_db, monkeypatch):
    """Runs a command in this process, and returns its stdout."""
    remember_keypoints_and_scenes(monkeypatch)

    def run(*arguments):
        output = io.StringIO()
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return output.getvalue()

    yield run
    files.delete("pictures")


@pytest.fixture
def catalog(mvweb, tmp_path):
    """Twelve products, p0 to p11, with two views each."""
    mvweb("ingest", write(tmp_path / "shop", shop(range(12))), "--catalog", "shop")
    return Catalog.objects.get(name="shop")


@pytest.fixture
def pictures(settings):
    """A picture server that downloads are allowed from."""
    with PictureServer() as server:
        settings.MVWEB = settings.MVWEB.model_copy(update={"picture_hosts": (server.host,)})
        yield server
        server.shutdown()


@pytest.fixture
def work():
    """Runs the queued jobs, as a worker would."""

    def run():
        while job := Job.objects.filter(state="queued").last():
            runner.run(job.pk)

    return run
