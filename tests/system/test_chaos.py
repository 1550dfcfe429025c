"""Seeded `kill -9`s during imports, deletes, index builds and training."""

import random
import time

import pytest
import requests

from evaluation.speed.installation import Installation
from tests.helpers import photo, shop, wait_until, write
from tests.system.cluster import LONG
from tests.system.test_scale import ranked

pytestmark = pytest.mark.real

KILLS = 150 if LONG else 5  # For each of the two set-ups.
QUEUE = """
from mvweb.services.catalog import catalogs
from mvweb.services import jobs
from mvweb.services.experiments import trained_models
settings = {"widths": "4,4,4,4,4", "image_size": 32, "epochs": 30}
jobs.send(trained_models.create_job(catalogs.find("shop"), "vgg", settings))
"""
RETRY = """
from mvweb.models import Job
from mvweb.services import jobs
for job in Job.objects.filter(state="failed"):
    print(job.error)
    jobs.retry(job)
"""


def test_nothing_acknowledged_is_lost(cluster, installed, tmp_path):
    chance, present, deleted = random.Random(8), set(range(8)), set()
    cluster.mvweb.run("ingest", write(tmp_path / "shop", shop(present)), "--catalog=shop")
    cluster.mvweb.run("index", "--catalog=shop", "--method=siglip2")

    def acknowledged(method, path, **options):
        def attempt():
            try:
                reply = cluster.call(method, f"catalogs/shop/{path}", **options)
            except requests.ConnectionError:
                return None
            assert reply.status_code != 500
            return reply.ok and reply

        return wait_until(attempt)

    for round_ in range(KILLS):
        new, importer = 100 + 10 * round_, None
        if round_ % 25 == 0:
            cluster.mvweb.run("shell", "-c", QUEUE)
        if round_ % 3 == 2:
            source = write(tmp_path / f"more{new}", shop(range(new, new + 3)))
            importer = cluster.in_background("ingest", source, "--catalog=shop")
            present.update(range(new, new + 3))
        else:
            files = [("pictures", ("a.jpg", photo(new, shot).data)) for shot in range(2)]
            acknowledged("post", "products", files=files, data={"product": f"p{new}"})
            deleted.add(gone := chance.choice(sorted(present)))
            acknowledged("delete", f"products/p{gone}")
            present = present - {gone} | {new}

        time.sleep(chance.uniform(0, 2))
        cluster.kill(cluster.victims[round_ % len(cluster.victims)])
        if importer:
            if chance.random() < 0.5:
                importer.kill()
            importer.communicate()
            if importer.returncode:  # It was not acknowledged, so its user runs it again.
                cluster.mvweb.run("ingest", source, "--catalog=shop")
        answer = acknowledged("post", "search", files=[("photos", ("a.jpg", photo(gone).data))])
        assert not {one["product"] for one in answer.json()["results"]} & {f"p{n}" for n in deleted}

    cluster.settle()
    for cause in cluster.mvweb.run("shell", "-v0", "-c", RETRY).splitlines():
        assert "worker died" in cause
    assert {job["state"] for job in cluster.settle()} == {"done"}

    # `auto` depends on when it was last fitted, so it is held to the right answer instead.
    clean = Installation(tmp_path / "clean", installed.settings)
    clean.run("ingest", write(tmp_path / "final", shop(present)), "--catalog=shop")
    expected = ranked(clean, sorted(present), tmp_path, "--method=siglip2")
    assert ranked(cluster.mvweb, sorted(present), tmp_path, "--method=siglip2") == expected
    for product in present:
        own = [photo(product, shot) for shot in range(2)]
        assert cluster.search(None, photos=own)["results"][0]["product"] == f"p{product}"
    assert len(cluster.search(0, method="vgg", top=1000)["results"]) == len(present)
