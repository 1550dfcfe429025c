import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone
from PIL import Image

from mvweb.models import Feedback
from mvweb.services.catalog import edits, feedback, history
from mvweb.services.query import searching
from mvweb.services.storage.pictures import STORE
from search.images import Photo
from search.imaging import generated
from tests.helpers import photo, query, uploads
from tests.mvweb.shop import first_key, queued_feedback, words


@pytest.fixture
def visit(parts, admin_client, monkeypatch):
    """Searches and confirms as one visit to the page does. A search gets the verdict given."""
    search = searching.search

    def post(photos, verdict=None, product=None):
        def judged(*arguments, **options):
            found = search(*arguments, **options)
            return replace(found, answer=replace(found.answer, verdict=verdict))

        monkeypatch.setattr(searching, "search", judged if verdict else search)
        form = {"catalog": "parts", "visit": "v", "photos": uploads(photos)}
        if product:
            return admin_client.post("/search/confirm/", form | {"product": product})
        return admin_client.post("/search/", form)

    return post


def test_only_searches_without_a_match_are_stored_and_only_the_visits_last(visit, admin_client):
    visit(query(50, 1), "uncertain")
    assert queued_feedback() == []
    for count in (1, 2):
        visit(query(50, count), "none")
    assert queued_feedback() == [("", 2)]
    assert "No match" in admin_client.get("/catalogs/parts/feedback/").text
    visit(query(50, 3), "uncertain")
    assert queued_feedback() == []


@pytest.mark.parametrize("verdict", ["match", "uncertain", "none"])
def test_no_later_search_takes_a_confirmation_away(visit, verdict):
    visit(query(50, 2), product="tea")
    for count in (3, 2, 1):
        visit(query(50, count), verdict)
    assert queued_feedback() == [("tea", 2)]


def test_a_confirmation_replaces_only_one_of_the_same_photos(visit):
    visit(query(50, 1), "none")
    visit(query(50, 1), product="tea")
    assert "instead of tea" in visit(query(50, 2), product="007").text
    visit(query(51, 1), product="S-1")
    assert queued_feedback() == [("007", 2), ("S-1", 1)]


def test_a_confirmation_outlasts_the_removal_and_return_of_its_product(visit, parts, admin_client):
    visit(query(50, 1), product="tea")
    edits.remove_products(parts, ["tea"])
    assert "tea, which has been removed" in admin_client.get("/catalogs/parts/feedback/").text
    history.undo(history.last_to_undo(parts))
    assert 'value="tea" checked' in admin_client.get("/catalogs/parts/feedback/").text


def test_a_search_is_answered_while_another_process_writes(visit):
    visit(query(50, 1), "match")
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "No match" in visit(query(50, 1), "none").text
        assert not Feedback.objects.exists()
    assert queued_feedback() == [("", 1)]


def test_a_confirmed_photo_becomes_a_view_that_a_sync_keeps(visit, admin_client, mvweb, tmp_path):
    visit(query(50, 2), product="tea")
    address = f"/feedback/{Feedback.objects.get().pk}/"
    form = {"product": "tea", "next": "/catalogs/parts/feedback/"}
    assert "now pictures of Tea" in words(admin_client.post(address, form, follow=True))
    assert "already been dealt with" in words(admin_client.post(address, form, follow=True))
    mvweb("ingest", tmp_path / "a.csv", "--catalog=parts", "--sync")
    assert first_key([photo(50, 7)], "parts") == "tea"
    assert not Feedback.objects.exists()


def test_photos_lose_their_location_and_expire_unless_they_are_used(parts, admin_client):
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(0x8825)[18] = "secret place"
    generated.snapshot(60, 0).save(file, "JPEG", exif=exif)
    assert b"secret place" in file.getvalue()
    for shot in (Photo("", file.getvalue()), photo(61)):
        feedback.record_unresolved(parts, "", feedback.copies_to_keep([shot]))
    used, unused = Feedback.objects.order_by("pk")
    kept, lost = used.photos.get().picture, unused.photos.get().picture
    admin_client.post(f"/feedback/{used.pk}/", {"choice": "query", "product": "007"})
    Feedback.objects.update(created=timezone.now() - timedelta(days=31))
    feedback.expire()
    assert not STORE.has(lost)
    assert b"secret place" not in STORE.photo(kept).data
    assert parts.query_lists.get().photos.get().product == "007"
