"""Real processes: the server, its workers, Milvus Lite, Redis and a browser."""

import sqlite3
from contextlib import closing

import pytest

from tests.system.cluster import Cluster
from tests.system.services import program

PHONE = {"width": 390, "height": 844}
# On a busy machine, the first search with the real networks can take over half a minute.
PATIENCE_MS = 180_000


def sql(installation, statement):
    with closing(sqlite3.connect(installation.home / "mvweb.sqlite3", timeout=30)) as db, db:
        return db.execute(statement).fetchall()


@pytest.fixture(params=["embedded", pytest.param("scaled", marks=pytest.mark.real)])
def cluster(request, installed):
    is_scaled = request.param == "scaled"
    with Cluster(installed, request.getfixturevalue("services") if is_scaled else None) as running:
        yield running


@pytest.fixture
def page():
    """A phone-sized page. A script error, or a request that the page's policy blocks, fails."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(viewport=PHONE)
        page.set_default_timeout(PATIENCE_MS)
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
