import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from evaluation.speed.installation import Installation
from search.errors import InputError
from search.images import Photo
from tests.helpers import photo, query, saved, shop, write
from tests.system.cluster import LONG, Cluster
from tests.system.conftest import sql
from tests.system.services import ROOT, program

CLIENTS = 16 if LONG else 4


def ranked(mvweb, products, folder, *options):
    """The best five for each product's photo, through Milvus's shortlist."""
    rows = [f"{n},{saved(folder, query(n, 1))[0]}" for n in products]
    write(folder, {"q.csv": "\n".join(["query,image", *rows])})
    arguments = ["--catalog=shop", "--json", "--top=5", "--set=shortlist=5", *options]
    lines = mvweb.run("search", *arguments, "--queries", folder / "q.csv").splitlines()
    return [[one["product"] for one in json.loads(line)["results"]] for line in lines]


@pytest.mark.real
def test_workers_share_an_import_and_web_servers_agree(installed, services, tmp_path):
    with Cluster(installed, services) as cluster:
        assert requests.get(f"{cluster.url}/ready").ok
        cluster.mvweb.run("ingest", write(tmp_path / "shop", shop(range(110))), "--catalog=shop")
        logs = [(tmp_path / f"worker-{n}.log").read_text() for n in (1, 2)]
        assert all("Encoded a batch" in log for log in logs)
        assert "job=1 " in "".join(logs)
        with cluster.machine("web-2").serve("--no-workers") as second:
            for _ in range(2):
                answer = cluster.search(7)
                assert answer == second.search(cluster.token, "shop", query(7))
                cluster.call("delete", f"catalogs/shop/products/{answer['results'][0]['product']}")
        assert cluster.call("get", "catalogs/shop/products/a%00").status_code == 400
        assert not list(tmp_path.glob("*/files"))


@pytest.mark.real
def test_many_clients_search_during_an_import_and_a_backup(cluster, installed, services, tmp_path):
    cluster.mvweb.run("ingest", write(tmp_path / "shop", shop(range(8))), "--catalog=shop")
    web, is_over, memory = psutil.Process(cluster.processes["web"].pid), False, []

    def client(product):
        while not is_over:
            # Bytes after a JPEG's end are ignored, and keep the cache from answering.
            photos = [Photo("a.jpg", photo(product, n).data + os.urandom(8)) for n in range(2)]
            assert cluster.search(None, photos=photos)["results"][0]["product"] == f"p{product}"
            memory.append(web.memory_info().rss)

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, number % 8) for number in range(CLIENTS)]
        try:
            end = time.monotonic() + 300 * LONG
            source = write(tmp_path / "more", shop(range(8, 30)))
            cluster.mvweb.run("ingest", source, "--catalog=shop")  # Enough for a new version.
            cluster.mvweb.run("remove", "--catalog=shop", "p29")
            cluster.mvweb.run("backup", tmp_path / "backup.zip")
            while time.monotonic() < end:
                weight = f"--set=inner_weight={0.5 + len(memory) / 1e6}"
                cluster.mvweb.run("index", "--catalog=shop", "--method=auto", weight)
                cluster.mvweb.run("backup", tmp_path / "backup.zip")
        finally:
            is_over = True
        for one in clients:
            one.result()
    assert memory[-1] < 1.25 * memory[len(memory) // 2]

    # Each set-up's backup goes into the other.
    other = Installation(tmp_path / "restored", installed.settings)
    other = other if cluster.services else other.changed(**services.new_settings())
    other.run("restore", tmp_path / "backup.zip")
    assert ranked(other, range(30), tmp_path) == ranked(cluster.mvweb, range(30), tmp_path)
    other.run("ingest", write(tmp_path / "new", shop([40])), "--catalog=shop")
    assert ranked(other, [40], tmp_path)[0][0] == "p40"
    with pytest.raises(InputError, match="already has data"):
        other.run("restore", tmp_path / "backup.zip")


def test_the_server_searches_what_another_process_has_put_into_its_milvus(installed, tmp_path):
    token = installed.run("token", "create", "till").strip()
    # Over 100 products, so that the answer comes through Milvus's shortlist.
    source = write(tmp_path / "shop", shop(range(110), views=1))
    with installed.serve("--no-workers") as server:
        installed.run("ingest", source, "--catalog=shop")
        assert server.search(token, "shop", [photo(7)])["results"][0]["product"] == "p7"
    # A search that could not use Milvus would have queued a repair.
    assert sql(installed, "SELECT state FROM mvweb_job") == [("done",)]


def test_a_lost_or_damaged_milvus_folder_is_filled_again(installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(12))), "--catalog=shop")
    expected, folder = ranked(installed, range(3), tmp_path), installed.home / "milvus"

    def cut_short():
        for file in filter(os.path.isfile, folder.rglob("*")):
            os.truncate(file, file.stat().st_size // 2)

    for damage in (cut_short, lambda: shutil.rmtree(folder)):
        damage()
        assert ranked(installed, range(3), tmp_path) == expected
        installed.run("ingest", tmp_path / "shop", "--catalog=shop")
        assert ranked(installed, range(3), tmp_path) == expected
        # A search that could not use Milvus would have queued a repair.
        assert sql(installed, "SELECT DISTINCT state FROM mvweb_job") == [("done",)]


def test_behind_a_tls_proxy(installed):
    mvweb = installed.changed(MVWEB_HTTPS="true")
    mvweb.run("check", "--deploy", "--fail-level=WARNING")
    with mvweb.serve("--no-workers") as server:
        login = f"{server.url}/accounts/login/"
        assert requests.get(login, allow_redirects=False).status_code == 301
        reply = requests.get(login, headers={"X-Forwarded-Proto": "https"})
        assert "Secure" in reply.headers["Set-Cookie"]
        assert requests.get(f"{server.url}/health").json() == {"alive": True}


@pytest.mark.real
def test_the_compose_file_needs_secrets_and_publishes_only_the_web_port():
    command = [program("docker-compose"), "--profile=gpu", "config", "--format=json"]
    assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode
    names = ("SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_PASSWORD", "MILVUS_PASSWORD")
    secrets = dict.fromkeys(names, "x" * 50)
    services = json.loads(subprocess.check_output(command, cwd=ROOT, env=secrets))["services"]
    assert [name for name in services if "ports" in services[name]] == ["web"]
    assert all("healthcheck" in one for one in services.values())
