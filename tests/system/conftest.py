"""Real processes: the server, its workers, Milvus Lite, Redis and a browser."""

import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from evaluation.speed.installation import Installation
from tests.helpers import wait_until

PHONE = {"width": 390, "height": 844}


@pytest.fixture
def installed(tmp_path, tiny):
    return Installation(tmp_path / "home", {"MVWEB_ENCODER": tiny})


def sql(installation, statement):
    with closing(sqlite3.connect(installation.home / "mvweb.sqlite3", timeout=30)) as db, db:
        return db.execute(statement).fetchall()


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is not installed"
    return path


@pytest.fixture
def redis_url(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--bind", "127.0.0.1", "--port", str(port), "--dir", tmp_path, "--save", ""]
    with subprocess.Popen([program("redis-server"), *options], stdout=subprocess.PIPE) as server:
        wait_until(lambda: b"Ready to accept" in server.stdout.readline())
        yield f"redis://127.0.0.1:{port}/0"
        server.terminate()


@pytest.fixture
def page():
    """A phone-sized page. A script error, or a request that the page's policy blocks, fails."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport=PHONE)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda log: "Security Policy" in log.text and problems.append(log.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        browser.close()
    assert not problems


def create_first_account(page, server):
    page.goto(server.process.stdout.readline().split()[-1])
    page.get_by_label("Username").fill("owner")
    for field in ("password1", "password2"):
        page.fill(f"[name={field}]", "lime-and-kiwi")
    page.get_by_role("button", name="Create account").click()
    page.wait_for_url("**/search/")
