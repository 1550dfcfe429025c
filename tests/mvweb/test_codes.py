import json

import numpy as np
import pytest
import zxingcpp
from PIL import Image

from evaluation.speed.installation import Installation
from mvweb.services.query import searching
from search.images import Photo, to_jpeg
from search.imaging import generated
from tests.helpers import saved, uploads, write
from tests.mvweb.shop import ODD_NAMES, keys


def with_code(text, kind, image):
    code = np.asarray(zxingcpp.create_barcode(text, kind).to_image(scale=2))
    image.paste(Image.fromarray(code), (10, 10))
    return Photo("code.jpg", to_jpeg(image))


def test_a_code_settles_twins_unless_its_product_is_filtered_out(parts):
    photos = [with_code("s-12", zxingcpp.QRCode, generated.snapshot(9, 0))]
    found = searching.search(parts, photos)
    assert (keys(found)[0], found.answer.verdict, len(set(keys(found)))) == ("S-12", "match", 10)
    assert found.results[0].hit.code == "s-12"
    assert "S-12" not in keys(searching.search(parts, photos, where=[("category", "Odd")]))


def test_a_code_on_its_own_product_is_a_match(parts):
    photos = [with_code("0036000291452", zxingcpp.EAN13, generated.snapshot(7, 5))]
    found = searching.search(parts, photos)
    assert (keys(found)[0], found.answer.verdict, found.answer.confidence) == ("tea", "match", 1)


@pytest.mark.parametrize("top", [1, 10])
def test_a_code_does_not_overrule_a_picture_of_another_product(parts, admin_client, top):
    photos = [with_code("s-12", zxingcpp.QRCode, generated.snapshot(1, 0))]
    found = searching.search(parts, photos, top=top)
    assert (keys(found)[:2], found.answer.verdict) == ([ODD_NAMES[1], "S-12"][:top], "uncertain")
    page = admin_client.post("/search/", {"catalog": "parts", "photos": uploads(photos)})
    assert "a barcode in it belongs to another" in page.text


@pytest.mark.real
def test_a_neighbours_label_and_a_label_alone(data, tmp_path):
    cases, mvweb = data.parent / "cases/codes", Installation(tmp_path / "home")
    label = with_code("5901234123457", zxingcpp.EAN13, Image.new("RGB", (300, 200), "white"))
    photos = [cases / "q/neighbour-label.jpg", *saved(tmp_path, [label])]
    write(tmp_path, {"q.csv": "query,image\n" + "".join(f"{one.stem},{one}\n" for one in photos)})
    mvweb.run("ingest", cases / "list.csv", "--catalog=shop")
    lines = mvweb.run("search", "--catalog=shop", "--json", "--queries", tmp_path / "q.csv")
    answers = map(json.loads, lines.splitlines())
    assert [(one["results"][0]["product"], one["verdict"]) for one in answers] == [
        ("milk", "uncertain"),
        ("juice", "match"),
    ]
