"""What format 1 stored opens whole. `tests/fixtures/make_format_1.py` says what it holds."""

import json
import tarfile
import zipfile
from pathlib import Path

import pytest
import requests

from evaluation.speed.installation import Installation
from mvweb.services.indexes.index_files import FORMAT
from search.images import Photo, to_jpeg
from search.imaging import generated
from tests.helpers import saved, wait_until
from tests.system.conftest import sql

DUMP = """
import json
from django.apps import apps
from django.contrib.auth.models import User
models = [User, *apps.get_app_config("mvweb").get_models()]
print(json.dumps({m._meta.label: list(m._base_manager.values()) for m in models}, default=str))
"""
PAGES = """
from django.contrib.auth.models import User
from django.test import Client
from mvweb.models import Evaluation, Job
client = Client(headers={"Host": "localhost"})
assert User.objects.get().check_password("lime-and-kiwi")
client.force_login(User.objects.get())
pages = ["/search/", "/jobs/training/"]
pages += [f"/catalogs/shop/{page}" for page in ("", "feedback/", "history/")]
pages += [row.get_absolute_url() for row in (*Job.objects.all(), *Evaluation.objects.all())]
assert {client.get(page).status_code for page in pages} == {200}
client.post(f"/import/{Job.objects.get(kind='preview').pk}/")
"""


def shot(product, number):
    return Photo("a.jpg", to_jpeg(generated.snapshot(product, number).resize((64, 64))))


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("way", ["home", "backup", pytest.param("scaled", marks=pytest.mark.real)])
def test_format_1_opens_whole(released, installed, way, request):
    settings = installed.settings | {"MVWEB_ENCODER": str(released / "encoder")}
    if way == "home":
        mvweb = Installation(released / "home", settings)
    else:
        services = request.getfixturevalue("services").new_settings() if way == "scaled" else {}
        mvweb = Installation(released / "restored", settings | services)
        mvweb.run("restore", released / "backup.zip")
    assert " p3 " in mvweb.run(
        "search", "--catalog=shop", "--top=1", *saved(released, [shot(3, 0)])
    )

    now = json.loads(mvweb.run("shell", "-v0", "-c", DUMP))
    with zipfile.ZipFile(released / "backup.zip") as backup:
        tables = {
            Path(n).stem: backup.read(n) for n in backup.namelist() if n.startswith("tables/")
        }
    for label, lines in tables.items():
        rows = {row["id"]: row for row in now[label]}
        for stored in map(json.loads, lines.splitlines()):
            row = rows[stored["id"]]
            if stored.get("kind") == "preview":  # Its one choice is now among several.
                stored["params"]["choices"] = {"grouping": stored["params"].pop("grouping")}
            kept = (
                {"method", "overrides"}
                if label == "mvweb.ActiveIndex"
                else stored.keys() & row.keys()
            )
            assert {name: row[name] for name in kept} == {name: stored[name] for name in kept}
    assert sorted(row["product_key"] for row in now["mvweb.Feedback"]) == ["", "p1"]
    assert [len(now[f"mvweb.{name}"]) for name in ("Product", "View", "StoredRun")] == [6, 13, 1]
    [evaluation] = now["mvweb.Evaluation"]
    asked = {picture for query in evaluation["queries"] for picture in query[3]}
    assert asked < {row["picture"] for row in now["mvweb.EvaluatedPicture"]}
    assert asked.isdisjoint(picture for *_, picture in evaluation["views"])

    mvweb.run("shell", "-c", PAGES)
    token = (released / "token").read_text()
    with mvweb.serve() as server:

        def get(path):
            headers = {"Authorization": f"Bearer {token}"}
            return requests.get(f"{server.url}/api/v1/{path}", headers=headers)

        wait_until(lambda: {job["state"] for job in get("jobs").json()} == {"done"})
        for method in ("auto", "finetune:tuned"):
            for product in (3, 40):
                answer = server.search(token, "shop", [shot(product, 0)], method=method)
                assert answer["results"][0]["product"] == f"p{product}"
        for row in (*now["mvweb.View"], *now["mvweb.FeedbackPhoto"], *now["mvweb.QueryPhoto"]):
            assert get(f"pictures/{row['picture']}?size=large").ok
    newest = max(
        row["id"] for row in json.loads(mvweb.run("shell", "-v0", "-c", DUMP))["mvweb.View"]
    )
    assert newest > 14  # A removed view had that id.


def test_the_server_rebuilds_an_old_index_without_being_asked(released, installed):
    settings = installed.settings | {"MVWEB_ENCODER": str(released / "encoder")}
    mvweb = Installation(released / "home", settings)
    with mvweb.serve():
        wait_until(lambda: sql(mvweb, "SELECT MIN(format) FROM mvweb_activeindex") == [(FORMAT,)])
    [(log,)] = sql(mvweb, "SELECT log FROM mvweb_job ORDER BY id DESC LIMIT 1")
    assert "Pictures encoded for auto: 0" in log
