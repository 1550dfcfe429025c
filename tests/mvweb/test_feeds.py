import gzip
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from mvweb.models import Catalog, Feed, Job
from mvweb.services.catalog import lifecycle
from mvweb.services.imports import feeds
from search.images import Photo
from tests.mvweb.shop import held, words


@pytest.fixture
def serve(pictures):
    """Publishes a feed of these products, and gives its address."""

    def run(products):
        rows = [f"{key}\tProduct {key}\timg/{key}.jpg\n" for key in products]
        table = "".join(["id\ttitle\timage_link\n", *rows])
        pictures.pictures["/secret/feed"] = Photo("feed", gzip.compress(table.encode()))
        return f"{pictures.url}/secret/feed?key=secret"

    return run


@pytest.fixture
def feed(mvweb, admin_client, serve, work):
    form = {"catalog": "shop", "url": serve("abcd"), "hours": 24}
    job = admin_client.post("/import/", form).json()["next"].split("/")[2]
    work()
    assert not Feed.objects.exists()
    serve("x")  # What is imported is what the preview showed.
    admin_client.post(f"/import/{job}/")
    work()
    assert list(held()) == list("abcd")
    return Feed.objects.get()


@pytest.fixture
def a_day_later(work):
    def run():
        Feed.objects.update(due=timezone.now())
        feeds.queue_due()
        Feed.objects.update(due=timezone.now())
        feeds.queue_due()  # Each web server does this.
        work()

    return run


def test_the_command_reads_a_url_and_keeps_its_secret(mvweb, serve, pictures, settings):
    mvweb("ingest", serve("ab"), "--catalog=shop")
    assert ("/secret/img/a.jpg", 200) in pictures.sent
    assert Catalog.objects.get().changes.get().title == "Import 127.0.0.1/feed"
    settings.MVWEB = settings.MVWEB.model_copy(update={"picture_hosts": ()})
    with pytest.raises(CommandError, match=r"^127.0.0.1/feed: 127.0.0.1 has a private address"):
        mvweb("ingest", serve("ab"), "--catalog=shop")


def test_a_feed_is_synced_when_it_is_due(feed, serve, a_day_later, admin_client, work):
    feeds.queue_due()
    assert not Job.objects.filter(kind="feed").exists()
    for products in ("abce", "bcef"):
        serve(products)
        a_day_later()
        assert sorted(held()) == list(products)
    assert Job.objects.filter(kind="feed").count() == 1
    assert Feed.objects.get().due > timezone.now() + timedelta(hours=23)

    address = f"/feeds/{feed.pk}/"
    admin_client.post(address, {"choice": "save", "hours": 1})
    assert Feed.objects.get().due < timezone.now() + timedelta(hours=1)
    serve("bcefg")
    assert (
        admin_client.post(address, {"choice": "sync", "hours": 1}, follow=True).status_code == 200
    )
    work()
    assert "g" in held()
    for told in ("Stopped syncing", "no longer follows a feed"):
        assert told in words(
            admin_client.post(address, {"choice": "stop", "hours": 1}, follow=True)
        )


@pytest.mark.parametrize("fault", ["gone", "shrunk", "page"])
def test_a_broken_feed_changes_nothing_and_is_announced(
    feed, serve, pictures, a_day_later, admin_client, api_of, work, fault
):
    api, before = api_of(), held()
    serve("a")
    replies = {"gone": [(404, {}, b"")], "page": [(200, {}, b"<html>")], "shrunk": []}
    pictures.replies["/secret/feed"] += replies[fault]
    a_day_later()
    assert held() == before
    assert "shop could not be synced" in words(admin_client.get("/search/"))
    cause = {"gone": "404", "page": "a web page", "shrunk": "remove 3 of 4 products"}[fault]
    assert cause in words(admin_client.get("/catalogs/shop/feed/"))
    assert 'mvweb_feed_failed{catalog="shop"} 1.0' in api.get("/metrics").text

    admin_client.post(f"/feeds/{feed.pk}/", {"choice": "preview", "hours": 24})
    work()
    admin_client.post(f"/import/{Job.objects.get(kind='preview').pk}/")
    work()
    assert list(held()) == ["a"]
    assert "could not be synced" not in words(admin_client.get("/search/"))
    assert 'mvweb_feed_failed{catalog="shop"} 0.0' in api.get("/metrics").text


def test_a_deleted_catalogue_is_not_synced(feed, a_day_later):
    lifecycle.delete(feed.catalog)
    a_day_later()
    assert not Job.objects.exists()
