import contextlib
import csv
import json
import threading
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.utils import timezone

from mvweb.models import Catalog, Download, Garbage, Job, View
from mvweb.services.catalog import edits
from mvweb.services.catalog.contents import NO_DETAILS
from mvweb.services.indexes import indexing
from mvweb.services.storage import garbage
from mvweb.services.storage.pictures import STORE
from tests.helpers import photo, query, uploads, write
from tests.mvweb.shop import confirm_and_add, first_key, held


@pytest.fixture
def sync(mvweb, pictures, tmp_path):
    """Takes rows of product, picture and size."""

    def run(rows, *options):
        lines = [f"{key},{pictures.url}/{name},{size}" for key, name, size in rows]
        write(tmp_path, {"a.csv": "\n".join(["product,image,size", *lines])})
        return mvweb("ingest", tmp_path / "a.csv", "--catalog=shop", "--sync", *options)

    return run


ROWS = [(key, f"{key}{n}.jpg", "M6") for key in "abcd" for n in (1, 2)]


def state():
    catalog, views = Catalog.objects.get(), View.objects.order_by("product__key", "pk")
    assert (catalog.view_count, catalog.product_count) == (len(views), catalog.products.count())
    return [(v.product.key, v.base_name, v.product.attributes.get("size", "")) for v in views]


def test_a_sync_makes_the_catalogue_equal_and_a_dry_run_only_tells(sync, pictures):
    sync(ROWS)
    changed = [("a", "a1.jpg", ""), *ROWS[2:6], ("e", "e1.jpg", "M8")]
    told = sync(changed, "--dry-run").splitlines()
    assert {"+ e", "~ a", "- d"} <= set(told)
    assert state() == ROWS
    removals = "Changed products: 1. Removed products: 1. Removed pictures: 3."
    assert told[-1] == (
        f"Dry run. New products: 0. New pictures: 0. Already there: 5. Left out: 0. {removals} "
        "New links, not downloaded yet: 1. Products that come only if those work: 1."
    )
    assert sync(changed) == (
        f"New products: 1. New pictures: 1. Already there: 5. Left out: 0. {removals}\n"
    )
    assert state() == changed
    assert [path for path, status in pictures.sent[8:] if status == 200] == ["/e1.jpg"]

    pictures.pictures["/a1.jpg"] = photo(77)
    sync(changed)
    assert View.objects.get(product__key="a").picture == photo(77).digest


def test_a_failed_download_or_an_unreadable_row_deletes_nothing(sync, pictures):
    sync(ROWS)
    pictures.replies["/a1.jpg"].append((404, {}, b""))
    pictures.replies["/b1.jpg"].append((200, {}, b"<html>"))
    assert "Left out: 2." in sync(ROWS)
    assert "could not be read: 2" in sync([*ROWS[:6], ("d", "d1.jpg", "M6,stray")])
    assert state() == ROWS


def test_removing_most_of_a_catalogue_needs_confirming(sync):
    sync(ROWS)
    with pytest.raises(CommandError, match="remove 3 of 4 products"):
        sync(ROWS[:2])
    assert state() == ROWS
    sync(ROWS[:2], "--yes")
    assert state() == ROWS[:2]


def test_shared_and_placeholder_pictures_are_reported(sync):
    told = sync([("a", "screw.jpg", 1), ("b", "screw.jpg", 2), ("c", "no-image.png", 3)])
    assert "screw.jpg, by 2 products (a, b)" in told
    assert "Probably a placeholder" in told


def test_a_dry_run_shows_old_and_new_values_a_swap_and_a_link_known_to_be_dead(sync, pictures):
    pictures.replies["/e1.jpg"] += [(404, {}, b"")] * 2
    sync([*ROWS, ("e", "e1.jpg", "M6")])
    confirm_and_add("d", photo(50))
    pictures.pictures["/b1.jpg"] = photo(77)
    rows = [("a", "a1.jpg", "M8"), ("a", "a2.jpg", ""), *ROWS[2:6], ("e", "e1.jpg", "M6")]
    told = sync(rows, "--dry-run").replace(pictures.url, "")
    assert "~ a\n    size: 'M6' -> 'M8'\n" in told
    assert "~ b\n    removed picture: /b1.jpg\n    new picture: /b1.jpg\n" in told
    assert "Left out: /e1.jpg: the server answered 404 Not Found (product e)" in told
    assert "New products: 0." in told
    assert told.endswith("Removed pictures: 3. Removed confirmed photos: 1.\n")
    assert json.loads(sync(rows, "--dry-run", "--json").splitlines()[0]) == {
        "product": "a",
        "name": "",
        "category": "",
        "attributes": {"size": "M8"},
        "pictures": [f"{pictures.url}/a{n}.jpg" for n in (1, 2)],
    }


@pytest.mark.parametrize("dates", [None, {photo(99).digest: 1000}], ids=["etag", "date"])
@pytest.mark.parametrize("names", [[row[1] for row in ROWS], ["a1.jpg", "b1.jpg", "c1.jpg"]])
def test_a_placeholder_is_refused_and_the_real_pictures_come_back(sync, pictures, dates, names):
    pictures.dates = dates
    sync(ROWS)
    real = held()
    pictures.pictures = {f"/{name}": photo(99) for name in names}
    with pytest.raises(CommandError, match="probably a placeholder"):
        sync(ROWS)
    assert held() == real
    sync(ROWS, "--yes")
    assert held() != real
    pictures.pictures = {}
    sync(ROWS, "--yes")
    assert {key: sorted(one[3]) for key, one in held().items()} == {
        key: sorted(one[3]) for key, one in real.items()
    }


def test_a_date_saves_a_download_until_the_link_has_changed(sync, pictures):
    pictures.dates = {photo(99).digest: 1000}
    sync(ROWS)
    real = set(View.objects.values_list("picture"))
    for served in ({"/a1.jpg": photo(99)}, {"/a1.jpg": photo(99)}, {}):
        pictures.pictures = served
        sync(ROWS)
    assert set(View.objects.values_list("picture")) == real
    assert [path for path, status in pictures.sent[8:] if status == 200] == ["/a1.jpg"] * 3


def test_the_pictures_of_a_refused_sync_wait_for_a_week(sync, pictures):
    sync(ROWS)
    pictures.pictures["/e.jpg"] = photo(99)
    with pytest.raises(CommandError, match="--yes"):
        sync([("e", "e.jpg", "")])
    garbage.collect()
    assert STORE.has(photo(99).digest)
    Garbage.objects.update(due=timezone.now() - timedelta(seconds=1))
    garbage.collect()
    assert (STORE.has(photo(99).digest), Download.objects.count(), state()) == (False, 8, ROWS)


def meanwhile(pictures, path, work):
    """Do the work while the download of this path waits."""

    def before_reply(asked):
        if asked == path and is_first.acquire(blocking=False):
            work()
            connection.close()

    is_first, pictures.before_reply = threading.Lock(), before_reply


def test_after_overlapping_syncs_the_catalogue_equals_the_later_one(sync, pictures):
    slow, fast = ([*ROWS[2:], ("a", name, "M6")] for name in ("slow.jpg", "fast.jpg"))
    sync(ROWS)
    meanwhile(pictures, "/slow.jpg", lambda: sync([*fast, ("z", "z.jpg", "")]))
    sync(slow)
    assert ("/fast.jpg", 200) in pictures.sent
    assert state() == sorted(slow)


def test_what_is_added_while_a_sync_runs_stays_until_the_next(sync, pictures):
    def add():
        for key in "az":
            edits.add_product(Catalog.objects.get(), key, uploads([photo(60)]), NO_DETAILS)

    sync(ROWS)
    meanwhile(pictures, "/b1.jpg", add)
    sync(ROWS)
    assert set(state()) - set(ROWS) == {("a", "60-0.jpg", "M6"), ("z", "60-0.jpg", "")}
    sync(ROWS)
    assert state() == ROWS


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize(
    "header", ["product,name,image", "product,image,name", "name,product,image"]
)
def test_a_table_cut_off_within_any_row_removes_nothing(mvweb, pictures, tmp_path, header, ending):
    rows = [
        {"product": f"p{n}", "name": f'"Crème, {n}"' if n % 2 else f"Tea {n}", "image": f"{n}.jpg"}
        for n in range(6)
    ]
    lines = [",".join(map(row.get, header.split(","))) for row in rows]
    write(tmp_path, {f"{n}.jpg": photo(n).data for n in range(6)})

    def sync(data):
        write(tmp_path, {"a.csv": data})
        return mvweb("ingest", tmp_path / "a.csv", "--catalog=shop", "--sync")

    sync("\n".join([header, *lines]) + ending)
    whole = held()
    for number in (3, 4, 5) if ending else (3, 4):
        for length in range(1, len(lines[number].encode())):
            start = "\n".join([header, *lines[:number], ""]).encode()
            with contextlib.suppress(CommandError):
                sync(start + lines[number].encode()[:length])
            assert held() == whole, length
    sync("\n".join([header, *lines[:4]]) + ending)
    assert list(held()) == ["p0", "p1", "p2", "p3"]


@pytest.mark.parametrize("image", ["gone.jpg", ""])
def test_a_product_without_a_usable_picture_is_renamed_and_keeps_its_own(mvweb, tmp_path, image):
    def sync(row):
        write(tmp_path, {"a.csv": f"product,name,image\n{row}\nb,Bolt,b.jpg\n"})
        return mvweb("ingest", tmp_path / "a.csv", "--catalog=shop", "--sync")

    write(tmp_path, {"a.jpg": photo(1).data, "b.jpg": photo(2).data})
    sync("a,Nut,a.jpg")
    told = sync(f"a,Wing nut,{image}")
    assert held()["a"] == ("Wing nut", "", {}, [(photo(1).digest, False)])
    assert ("(product a)" if image else "name none: 1, such as a") in told
    assert "Changed products: 1." in told


def test_a_product_whose_pictures_are_all_replaced_is_found_meanwhile(
    catalog, mvweb, tmp_path, monkeypatch
):
    def interrupted(*_):
        raise KeyboardInterrupt

    write(tmp_path / "shop", {f"c0/p4/{shot}.jpg": photo(4, 10 + shot).data for shot in (0, 1)})
    monkeypatch.setattr(indexing, "update_all", interrupted)
    with pytest.raises(CommandError, match="has been changed, but its index is behind"):
        mvweb("ingest", tmp_path / "shop", "--catalog=shop", "--sync")
    assert held()["p4"][3] == [(photo(4, shot).digest, False) for shot in (10, 11)]
    assert first_key(query(4)) == "p4"


@pytest.mark.real
@pytest.mark.parametrize("name", ["shopify-apparel.csv", "shopify-jewelery.csv"])
def test_real_exports_and_a_second_sync(mvweb, pictures, data, tmp_path, name):
    text = (data / "shop-exports" / name).read_text()
    text = text.replace("https://burst.shopifycdn.com", pictures.url)
    arguments = ["ingest", write(tmp_path, {name: text}) / name, "--catalog=shop", "--sync"]
    mvweb(*arguments)
    rows = list(csv.DictReader(text.splitlines(keepends=True)))
    listed = {(row["Handle"], row[cell]) for row in rows for cell in ("Image Src", "Variant Image")}
    assert set(View.objects.values_list("product__key", "file_name")) == {p for p in listed if p[1]}
    assert Catalog.objects.get().products.exclude(name="").count() == 20

    pictures.sent.clear()
    told = (
        f"New products: 0. New pictures: 0. Already there: {View.objects.count()}. Left out: 0.\n"
    )
    assert mvweb(*arguments).endswith(told)
    assert {status for _, status in pictures.sent} == {304}
    assert "Pictures encoded for auto: 0\n" in Job.objects.first().log
