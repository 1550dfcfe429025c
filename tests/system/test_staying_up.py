"""A server with few file handles, stalled clients, oversized requests and the wrong pooler."""

import resource
import socket
import subprocess
from contextlib import ExitStack
from functools import partial, partialmethod
from urllib.parse import urlsplit

import psutil
import pytest
import requests

from evaluation.speed.installation import Installation
from search.errors import InputError
from search.images import Photo
from tests.helpers import photo, query, shop, wait_until, write
from tests.system.services import UNPRIVILEGED, free_port, listens, program

NINE_CATALOGUES = """
from django.core.management import call_command
for number in range(9):
    call_command("ingest", {source!r}, f"--catalog=shop{{number}}")
"""
SEARCH = "/api/v1/catalogs/shop0/search"


def begin_upload(server, size, path=SEARCH, **headers):
    """A connection that has sent a request's headers."""
    address = urlsplit(server.url)
    connection = socket.create_connection((address.hostname, address.port), timeout=60)
    headers |= {"Host": "localhost", "Content-Type": "multipart/form-data; boundary=b"}
    headers |= {"Content-Length": size} if size else {"Transfer-Encoding": "chunked"}
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


def status_of(connection):
    with connection:
        return int(connection.recv(100).split()[1])


def test_a_server_with_256_files_serves_nine_catalogues_beside_stalled_uploads(
    installed, tmp_path, monkeypatch
):
    source = write(tmp_path / "shop", shop(range(3)))
    without_trials = installed.changed(MVWEB_SYNTHETIC_VIEWS="0")
    without_trials.run("shell", "-c", NINE_CATALOGUES.format(source=str(source)))
    token = installed.run("token", "create", "till").strip()
    bearer = {"Authorization": f"Bearer {token}"}
    few_files = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    monkeypatch.setattr(
        Installation, "start", partialmethod(Installation.start, preexec_fn=few_files)
    )

    with installed.serve("--no-workers") as server, ExitStack() as stalled:
        for _ in range(550):
            stalled.enter_context(begin_upload(server, 3 * 10**6, **bearer)).sendall(b"--b")
        assert requests.get(f"{server.url}/health", timeout=60).ok
        for number in (*range(9), *range(9)):
            assert server.search(token, f"shop{number}", query(1))["results"][0]["product"] == "p1"

        # Each is answered although none of its body has been sent.
        assert status_of(begin_upload(server, 7 * 10**9)) == 401
        assert status_of(begin_upload(server, 7 * 10**9, Authorization="Bearer wrong")) == 401
        assert status_of(begin_upload(server, 7 * 10**9, "/import/", Cookie="sessionid=x")) == 302
        assert status_of(begin_upload(server, 7 * 10**9, **bearer)) == 413

        process, megabyte = psutil.Process(server.process.pid), bytes(10**6)
        written = process.io_counters().write_chars
        chunked = begin_upload(server, None)
        chunked.sendall(b"f4240\r\n%s\r\n" % megabyte * 30 + b"0\r\n\r\n")
        assert status_of(chunked) == 401
        assert requests.post(server.url + SEARCH, megabyte * 30).status_code == 401
        assert process.io_counters().write_chars - written < 5 * 10**6

        large = Photo("a.jpg", photo(1).data + megabyte * 30)
        assert server.search(token, "shop0", [large])["results"][0]["product"] == "p1"


@pytest.mark.real
@pytest.mark.parametrize("mode", ["session", "transaction"])
def test_only_a_pooler_in_session_mode_is_accepted(installed, services, mode):
    settings, port = services.new_database(), free_port()
    (folder := services.folder / f"pooler-{mode}").mkdir()
    ini = [
        "[databases]",
        f"* = host=127.0.0.1 port={services.ports['postgres']} user=tester",
        "[pgbouncer]",
        *(f"listen_port = {port}", "listen_addr = 127.0.0.1", "unix_socket_dir ="),
        *("auth_type = any", f"pool_mode = {mode}"),
    ]
    write(folder, {"pooler.ini": "\n".join(ini)})
    url = settings["MVWEB_DATABASE_URL"].replace(f":{services.ports['postgres']}/", f":{port}/")
    pooled = installed.changed(**settings | {"MVWEB_DATABASE_URL": url})
    command = [program("pgbouncer"), "--quiet", folder / "pooler.ini"]
    with subprocess.Popen(command, **UNPRIVILEGED) as pooler:
        try:
            wait_until(lambda: listens(port))
            if mode == "session":
                assert pooled.run("token", "create", "till").startswith("mvw_")
            else:
                with pytest.raises(InputError, match="pooler in transaction mode"):
                    pooled.run("token", "create", "till")
        finally:
            pooler.kill()
