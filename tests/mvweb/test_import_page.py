"""From a preview to its import, when things happen in between."""

import re
import zipfile

import pytest

from mvweb.models import Change, Job
from mvweb.services import jobs
from mvweb.services.catalog import lifecycle, writing
from mvweb.services.catalog.revisions import Revision, revise
from mvweb.services.indexes import indexing
from mvweb.services.storage import files
from search.errors import InputError
from tests.helpers import photo, query, shop, uploads
from tests.mvweb.shop import confirm_and_add, first_key, held, upload, words
from worker import runner


@pytest.fixture
def preview(admin_client, catalog, work):
    """Previews a sync, and gives a function that presses a button and returns the page after."""

    def run(files):
        job = upload(admin_client, files)
        work()

        def press(is_waiting=True, **form):
            page = words(admin_client.post(f"/import/{job.pk}/", form, follow=True))
            if is_waiting and Job.objects.filter(pk=job.pk, state="queued").exists():
                work()
                page = words(admin_client.get(job.get_absolute_url()))
            return page

        press.job, press.shown = job, words(admin_client.get(job.get_absolute_url()))
        return press

    return run


def test_a_preview_lists_what_is_new_changed_and_removed(preview, catalog, pictures):
    confirm_and_add("p11", photo(50))
    rows = [f"p{n},,c{n % 2},c{n % 2}/p{n}/{shot}.jpg" for n in range(1, 11) for shot in (0, 1)]
    rows += ["p0,Plum,c0,c0/p0/0.jpg", "p0,,,swap.jpg", "new,Nut,,swap.jpg", "p1,,,lost.jpg"]
    table = "\n".join(["product,name,category,image", *rows, f"far,,,{pictures.url}/far.jpg", ""])
    shown = preview(shop(range(11)) | {"swap.jpg": photo(40).data, "list.csv": table}).shown
    for part in (
        "1 new product 1 more if their links work",
        "3 pictures removed 1 confirmed photo removed",
        "lost.jpg: no such file in export.zip (product p1)",
        "p11 Removed Category c1 Loses 0.jpg 1.jpg Confirmed photo",
        "Plum p0 Changed Name empty → Plum Loses 1.jpg Gains swap.jpg",
        "Nut new New Name Nut Pictures swap.jpg",
        "far New if a link works",
    ):
        assert part in shown
    assert not pictures.sent


def test_a_long_preview_is_paged_backed_up_and_cleared_away(preview, admin_client, mvweb, tmp_path):
    rows = [f"n{number},Nut {number},," for number in range(100)]
    table = "\n".join(["product,name,category,image", *rows, "p3,Plum,c1,a.jpg", ""])
    press = preview({"list.csv": table, "a.jpg": photo(3).data})

    def listed(page):
        reply = admin_client.get(press.job.get_absolute_url(), {"page": page})
        return re.findall('data-difference="(.*?)"', reply.text)

    removed = [f"p{number}" for number in range(12) if number != 3]
    keys = listed(1) + listed(2) + listed(3)
    assert sorted(keys[:11]) == sorted(removed)
    assert keys[11:] == ["p3", *(f"n{number}" for number in range(100))]

    stored = set(files.below(lifecycle.uploads_folder(press.job.catalog)))
    mvweb("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert len(stored) == 2
        assert {f"files/{key}" for key in stored} <= set(backup.namelist())
    assert "Done" in press()
    assert len(held()) == 101
    assert not list(files.below(lifecycle.uploads_folder(press.job.catalog)))


def test_an_import_that_would_remove_more_than_was_shown_asks_again(preview, admin_client):
    press = preview(shop(range(13)))
    press.job.refresh_from_db()
    assert "0 products removed" in press.shown
    admin_client.post("/catalogs/shop/add/", {"key": "late", "pictures": uploads([photo(40)])})
    before, first = held(), press.job.ended.isoformat()
    again = press(seen=first)
    assert "This is the new preview" in again
    assert "late Removed" in again
    assert "The preview has changed" in press(seen=first)
    assert held() == before
    assert "Done" in press()
    assert held().keys() == before.keys() - {"late"} | {"p12"}


def test_an_import_that_would_wipe_a_later_edit_asks_again(preview, catalog):
    press = preview(shop(range(12)))
    revise(catalog, "p0", Revision(attributes={"gtin": "123"}))
    assert "Gtin 123 → empty" in press()
    assert held()["p0"][2] == {"gtin": "123"}


def test_consent_to_new_links_is_no_consent_to_a_placeholder(preview, pictures):
    before = held()
    pictures.pictures = {f"/{n}.jpg": photo(99) for n in range(12)}
    rows = [f"p{n},{pictures.url}/{n}.jpg\n" for n in range(12)]
    press = preview({"list.csv": "product,image\n" + "".join(rows)})
    assert "24 of 24 pictures" in press.shown
    assert "probably a placeholder" in press()
    assert held() == before


def test_buttons_that_are_pressed_twice_act_once(preview):
    press = preview(shop(range(13)))
    press(is_waiting=False)
    assert "has already been started" in press(is_waiting=False)
    assert "has already been started" in press(is_waiting=False, choice="discard")
    assert Job.objects.filter(kind="ingest").count() == 1

    press = preview(shop(range(2)))
    assert "Discarded the preview" in press(choice="discard")
    assert "already been discarded" in press(choice="discard")
    assert "already been discarded" in press()


def test_a_cancel_at_the_last_moment_changes_nothing(preview, admin_client, monkeypatch):
    before, press, prepare = held(), preview(shop(range(1, 13))), writing.Write.__init__

    def cancelled_meanwhile(*arguments):
        prepare(*arguments)
        jobs.cancel(press.job)

    monkeypatch.setattr(writing.Write, "__init__", cancelled_meanwhile)
    assert "Cancelled Nothing in the catalogue was changed" in press()
    assert (held(), Change.objects.count()) == (before, 1)
    monkeypatch.setattr(writing.Write, "__init__", prepare)
    admin_client.post(f"/jobs/{press.job.pk}/retry/")
    runner.run(press.job.pk)
    assert first_key(query(12)) == "p12"


def test_an_import_that_has_been_applied_finishes(preview, admin_client, monkeypatch):
    press, update, told = preview(shop(range(13))), indexing.update_all, []

    def cancelled_first(*arguments):
        told.append(words(admin_client.post(f"/jobs/{press.job.pk}/cancel/", follow=True)))
        update(*arguments)

    monkeypatch.setattr(indexing, "update_all", cancelled_first)
    assert "Done" in press()
    assert "so this import finishes" in told[0]
    assert first_key(query(12)) == "p12"


def test_pictures_that_cannot_be_searched_are_announced(
    preview, admin_client, api, work, monkeypatch
):
    def fail(*_):
        raise InputError("No encoder")

    # As many pictures come as go, so the counts alone would not show it.
    press = preview(shop(range(1, 13)))
    with monkeypatch.context() as patch:
        patch.setattr(indexing, "update_all", fail)
        assert "some products cannot be found" in press()
    assert api.get("/api/v1/catalogs/shop").json()["unsearchable_pictures"] == 2
    assert "Partly searchable" in words(admin_client.get("/catalogs/"))
    for address in ("/catalogs/shop/", "/search/"):
        assert "pictures cannot be searched yet" in words(admin_client.get(address))
    admin_client.post("/catalogs/shop/index/")
    work()
    assert "cannot be searched" not in words(admin_client.get("/catalogs/shop/"))
