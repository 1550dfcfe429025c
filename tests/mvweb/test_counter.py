"""What staff at a counter rely on: filters, crops, codes, twins and feedback."""

import csv
import io
import json
from datetime import timedelta

import numpy as np
import pytest
import zxingcpp
from django.utils import html, timezone
from PIL import Image

from mvweb.models import Catalog, Feedback
from mvweb.services.catalog import feedback
from mvweb.services.query import searching
from mvweb.services.storage.pictures import STORE
from search import generated
from search.crops import Box
from search.errors import InputError
from search.images import Photo, to_jpeg
from tests.helpers import photo, query, saved, uploads, write

ODD_NAMES = ["007", "=SUM(1)", "<b>x</b>", 'a"b', "蜡烛"]
ROWS = [
    ("product", "name", "category", "size", "gtin", "image"),
    *((name, name, "Odd > Names", name, "", f"{n}-0.jpg") for n, name in enumerate(ODD_NAMES)),
    *((f"S-{n}", "Écrou", "Screws", f"M{n}", "", "9-0.jpg") for n in range(20)),
    ("tea", "Tea", "Food", "", "036000291452", "7-0.jpg"),
]


@pytest.fixture
def parts(mvweb, tmp_path):
    table = io.StringIO()
    csv.writer(table).writerows(ROWS)
    saved(tmp_path, [photo(n) for n in range(10)])
    mvweb("ingest", write(tmp_path, {"a.csv": table.getvalue()}) / "a.csv", "--catalog=parts")
    return Catalog.objects.get()


def keys(answer):
    return [result.product.key for result in answer.results]


def with_code(text, kind):
    code = np.asarray(zxingcpp.create_barcode(text, kind).to_image(scale=2))
    image = generated.snapshot(1, 5)
    image.paste(Image.fromarray(code), (10, 10))
    return Photo("code.jpg", to_jpeg(image))


def test_filters(parts):
    def found(*where):
        return set(keys(searching.search(parts, query(1), where=where)))

    assert found(("category", "odd")) == found(("Category", "Odd > Names")) == set(ODD_NAMES)
    assert found(("size", "m7"), ("size", "M8"), ("category", "Screws")) == {"S-7", "S-8"}
    assert found(("words", "ÉCROU s-19")) == {"S-19"}
    assert found(("words", "%")) == found(("size", "M99")) == set()
    with pytest.raises(InputError, match="No product has the attribute 'sise'"):
        found(("sise", "M7"))


def test_odd_names_stay_text(parts, mvweb, admin_client, tmp_path):
    photos = saved(tmp_path, query(1, 1))
    for name in ODD_NAMES:
        output = mvweb("search", "--catalog=parts", "--json", f"--where=size={name}", *photos)
        assert [one["product"] for one in json.loads(output)["results"]] == [name]
        form = {"catalog": "parts", "attribute": "size", "value": name}
        for page in (
            admin_client.post("/search/", form | {"photos": uploads(query(1, 1))}),
            admin_client.get("/catalogs/parts/", {"q": name}),
            admin_client.get("/search/"),
        ):
            assert html.escape(name) in page.text
            assert "<b>x" not in page.text


def test_twins_come_together_and_none_alone_is_a_match(parts, admin_client):
    answer = searching.search(parts, [photo(9)], top=22)
    assert set(keys(answer)[:20]) == {f"S-{n}" for n in range(20)}
    assert answer.verdict == "uncertain"
    assert answer.results[3].differs == {"size": keys(answer)[3].replace("S-", "M")}
    assert keys(searching.search(parts, [photo(9)], top=5)) == keys(answer)[:5]
    assert searching.search(parts, [photo(9)], where=[("size", "M3")]).verdict == "match"
    page = admin_client.post("/search/", {"catalog": "parts", "photos": uploads([photo(9)])})
    assert "20 products share this picture" in page.text


@pytest.mark.parametrize(
    ("text", "kind", "product"),
    [("0036000291452", zxingcpp.EAN13, "tea"), ("s-12", zxingcpp.QRCode, "S-12")],
)
def test_a_code_comes_first_unless_it_is_filtered_out(parts, text, kind, product):
    answer = searching.search(parts, [with_code(text, kind)])
    assert (keys(answer)[0], answer.verdict, len(set(keys(answer)))) == (product, "match", 10)
    assert answer.results[0].code.lstrip("0") == text.lstrip("0")
    filtered = searching.search(parts, [with_code(text, kind)], where=[("category", "Odd")])
    assert product not in keys(filtered)


def test_a_crop_is_of_the_upright_photo(parts):
    pair = Image.fromarray(np.hstack([generated.snapshot(product, 5) for product in (2, 4)]))
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    pair.rotate(90, expand=True).save(file, "JPEG", exif=exif)
    for box, product in (("0,0,0.5,1", 2), ("0.5,0,1,1", 4)):
        cropped = Box.parse(box).cut(Photo("", file.getvalue()))
        assert keys(searching.search(parts, [cropped]))[0] == ODD_NAMES[product]


def test_a_confirmed_photo_becomes_a_view_that_a_sync_keeps(parts, admin_client, mvweb, tmp_path):
    for count in (1, 2):
        form = {
            "catalog": "parts",
            "visit": "v",
            "photos": uploads([photo(9), *query(9, count - 1)]),
        }
        admin_client.post("/search/", form)
    assert [row.photos.count() for row in Feedback.objects.filter(product=None)] == [2]
    assert "Unresolved" in admin_client.get("/catalogs/parts/feedback/").text

    admin_client.post(
        "/search/confirm/", form | {"product": "tea", "photos": uploads(query(50, 2))}
    )
    row = Feedback.objects.get(product__key="tea")
    admin_client.post(f"/feedback/{row.pk}/", {"product": "tea"})
    mvweb("ingest", tmp_path / "a.csv", "--catalog=parts", "--sync")
    assert keys(searching.search(parts, [photo(50, 7)]))[0] == "tea"
    assert not Feedback.objects.exists()


def test_photos_lose_their_location_and_expire_unless_they_are_used(parts, admin_client):
    exif, file = Image.Exif(), io.BytesIO()
    exif.get_ifd(0x8825)[18] = "secret place"
    generated.snapshot(60, 0).save(file, "JPEG", exif=exif)
    assert b"secret place" in file.getvalue()
    used = feedback.record(parts, "", [Photo("", file.getvalue())])
    kept, lost = (
        row.photos.get().picture for row in (used, feedback.record(parts, "", query(61, 1)))
    )
    admin_client.post(f"/feedback/{used.pk}/", {"choice": "query", "other": "007"})
    Feedback.objects.update(created=timezone.now() - timedelta(days=31))
    feedback.expire()
    assert not STORE.has(lost)
    assert b"secret place" not in STORE.photo(kept).data
    assert parts.query_lists.get().photos.get().product == "007"
