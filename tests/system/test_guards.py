import io
import re
import resource
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import trustme

from search.errors import InputError
from search.images import Photo, to_jpeg
from search.imaging import generated
from search.parallel import on_all_cores
from tests.helpers import blank_png, query, saved, shop, wait_until, write
from tests.search.test_images import huge_png
from tests.system.cluster import LONG
from tests.system.services import free_port, listens, program

# Loaded into every Python process of the product. It reports what is asked of any other host.
WATCHER = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host == "0.0.0.0":  # The web server parses its default address, and does not use it.
        return
    with open(os.environ["WATCHED"], "a") as log:
        print(host, file=log)
    if host not in ("127.0.0.1", "localhost"):
        raise OSError("only loopback may be reached")
sys.addaudithook(watch)
"""


def test_bombs_are_refused_under_a_memory_cap(installed, tmp_path):
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a/0.jpg", bytes(10**7))
        archive.filelist += archive.filelist * 10_000  # Entries that share one stream: 100 GB.
    write(tmp_path, {"bomb.zip": bomb.getvalue(), "huge/a/1.png": huge_png()})

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))

    for source, cause in (("bomb.zip", "expands to over 100 times"), ("huge", "250 megapixels")):
        options = {"stderr": subprocess.PIPE, "preexec_fn": cap}
        process = installed.start("ingest", tmp_path / source, "--catalog=a", **options)
        assert cause in process.communicate()[1]


@pytest.mark.real
def test_no_connection_leaves_the_machine(installed, pictures, tmp_path):
    write(tmp_path, {"sitecustomize.py": WATCHER, "a.csv": f"id,image\na,{pictures.url}/a.jpg"})
    mvweb = installed.changed(
        CI="",
        PYTHONPATH=str(tmp_path),
        WATCHED=str(tmp_path / "hosts"),
        MVWEB_CACHE=str(tmp_path / "cache"),  # So that the encoder is compiled, too.
        MVWEB_PICTURE_HOSTS=pictures.host,
    )
    with mvweb.serve():
        mvweb.run("ingest", tmp_path / "a.csv", "--catalog=shop")
        mvweb.run("search", "--catalog=shop", *saved(tmp_path, query(1)))
    assert set((tmp_path / "hosts").read_text().split()) == {"127.0.0.1"}


@pytest.mark.real
def test_schemathesis_finds_no_server_error(cluster, tmp_path):
    cluster.mvweb.run("ingest", write(tmp_path / "shop", shop(range(3))), "--catalog=shop")
    dump = "import json; from mvweb.api import api; print(json.dumps(api.get_openapi_schema()))"
    schema = cluster.mvweb.run("shell", "-v0", "-c", dump)
    write(tmp_path, {"api.json": schema, "schemathesis.toml": '[parameters]\ncatalog = "shop"'})
    done = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", "api.json"),
            *(f"--url={cluster.url}", f"--header=Authorization: Bearer {cluster.token}"),
            *("--checks=not_a_server_error", "--phases=coverage,fuzzing", "--seed=1"),
            "--exclude-operation-id=mvweb_api_catalogs_delete_catalog",  # The others need it.
            f"--max-examples={100 if LONG else 10}",
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-4000:]


def test_huge_pictures_get_an_answer_or_a_refusal_in_bounded_memory(installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(3))), "--catalog=shop")
    token = installed.run("token", "create", "test").strip()
    phone = Photo("200mp.jpg", to_jpeg(generated.snapshot(1, 0).resize((16_320, 12_240), 0)))

    def client(server):
        with pytest.raises(InputError, match=r"400: .*too large to search with"):
            server.search(token, "shop", [blank_png(16_000, 15_000)] * 16)
        server.search(token, "shop", [blank_png(8000, 6400 + n) for n in range(4)])
        return server.search(token, "shop", [phone], crop="0.1,0.1,0.9,0.9")["results"][0][
            "product"
        ]

    with installed.serve("--no-workers") as server:
        assert on_all_cores(client, [server] * 3, threads=3) == ["p1"] * 3
        if sys.platform == "linux":
            status = Path(f"/proc/{server.process.pid}/status").read_text()
            assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 1_200_000


@pytest.mark.real
def test_a_brokers_certificate_is_checked(installed, tmp_path):
    authority, port, pem = trustme.CA(), free_port(), tmp_path / "server.pem"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
    files = ["--tls-cert-file", pem, "--tls-key-file", pem, "--dir", tmp_path]
    connect = """from mvweb.celery import app
try:
    app.connection_for_write().ensure_connection(max_retries=0)
    print("connected")
except Exception as error:
    print(error)"""

    def outcome(host, query=""):
        broker = installed.changed(MVWEB_BROKER_URL=f"rediss://{host}:{port}/0{query}")
        return broker.run("shell", "-v0", "-c", connect)

    with subprocess.Popen([program("redis-server"), *options, *files]) as redis:
        try:
            wait_until(lambda: listens(port))
            trusting = f"?ssl_ca_certs={tmp_path}/ca.pem"
            assert "CERTIFICATE_VERIFY_FAILED" in outcome("127.0.0.1")
            assert "mismatch" in outcome("localhost", trusting)
            assert "connected" in outcome("127.0.0.1", trusting)
        finally:
            redis.terminate()
