"""Hugging Face's real client, against a hub on loopback."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SCRIPT = """
from search.encoders import hub
assert hub.cached("maker/model", "config.json") is None
file = hub.download("maker/model", "config.json", "")
assert hub.cached("maker/model", "config.json") == file
print(file.read_text(), *(hub.download("maker/model", "absent.json", "") for _ in range(2)))
"""


@pytest.fixture
def small_hub():
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(file := self.path.rpartition("/")[2])
            self.send_response(200 if file == "config.json" else 404)
            if file != "config.json":
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", '"abc"')
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_files_arrive_under_any_timeout_and_a_missing_one_is_asked_for_once(small_hub, tmp_path):
    address, asked = small_hub
    timeouts = dict.fromkeys(["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"], str(10**9))
    settings = {**os.environ, **timeouts, "HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path)}
    settings.pop("HF_HUB_OFFLINE", None)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=settings, text=True)
    assert printed == "{} None None\n"
    assert asked.count("absent.json") == 1
