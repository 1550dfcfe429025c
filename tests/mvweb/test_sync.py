import csv

import pytest
from django.core.management import CommandError

from mvweb.models import Catalog, Job, View
from tests.helpers import photo, write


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
    assert f"Dry run. {sync(changed).strip()}" == told[-1]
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
