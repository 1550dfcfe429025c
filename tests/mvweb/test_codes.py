import json

import pytest
import zxingcpp
from PIL import Image

from search.imaging import generated
from tests.helpers import uploads, with_code, write
from tests.mvweb.shop import ODD_NAMES, keys, search


def test_a_code_settles_twins_unless_its_product_is_filtered_out(parts):
    photos = [with_code("s-12", zxingcpp.QRCode, generated.snapshot(9, 0))]
    found = search(parts, photos)
    assert (keys(found)[0], found.answer.verdict, len(set(keys(found)))) == ("S-12", "match", 10)
    assert found.results[0].hit.code == "s-12"
    assert "S-12" not in keys(search(parts, photos, where=[("category", "Odd")]))


def test_a_code_on_its_own_product_is_a_match(parts):
    photos = [with_code("0036000291452", zxingcpp.EAN13, generated.snapshot(7, 5))]
    found = search(parts, photos)
    assert (keys(found)[0], found.answer.verdict, found.answer.confidence) == ("tea", "match", 1)


@pytest.mark.parametrize("top", [1, 10])
def test_a_code_does_not_overrule_a_picture_of_another_product(parts, admin_client, top):
    photos = [with_code("s-12", zxingcpp.QRCode, generated.snapshot(1, 0))]
    found = search(parts, photos, top=top)
    assert (keys(found)[:2], found.answer.verdict) == ([ODD_NAMES[1], "S-12"][:top], "uncertain")
    page = admin_client.post("/search/", {"catalog": "parts", "photos": uploads(photos)})
    assert "One may be a neighbour's" in page.text


@pytest.mark.parametrize("kind", [zxingcpp.EAN13, zxingcpp.DataMatrix])
def test_a_light_code_on_a_dark_ground(parts, kind):
    ground = Image.new("RGB", (400, 300))
    found = search(parts, [with_code("0036000291452", kind, ground, is_inverted=True)])
    assert (keys(found)[0], found.results[0].hit.code) == ("tea", "0036000291452")


@pytest.mark.real
def test_codes_as_shops_print_them_and_the_object_that_they_are_on(
    data, with_real_networks, tmp_path
):
    cases, mvweb = data.parent / "cases/codes", with_real_networks
    juice, milk = "5901234123457", Image.open(cases / "q/neighbour-label.jpg")
    milk.paste("white", (660, 820, 900, 900))
    made = {
        "alone.jpg": with_code(juice, zxingcpp.EAN13, Image.new("RGB", (300, 200), "white")),
        "on-it.jpg": with_code(juice, zxingcpp.EAN13, milk, place=(270, 640)),
    }
    write(tmp_path, {name: photo.data for name, photo in made.items()})
    photos = [*sorted((cases / "q").iterdir()), *(tmp_path / name for name in made)]
    write(tmp_path, {"q.csv": "query,image\n" + "".join(f"{one.stem},{one}\n" for one in photos)})
    mvweb.run("ingest", cases / "list.csv", "--catalog=shop")
    lines = mvweb.run("search", "--catalog=shop", "--json", "--queries", tmp_path / "q.csv")
    answers = {answer["query"]: answer for answer in map(json.loads, lines.splitlines())}
    assert {name: answer["results"][0]["product"] for name, answer in answers.items()} == {
        "ecia": "part",
        "neighbour-label": "milk",
        "upce": "can",
        "weight": "cheese",
        "alone": "juice",
        "on-it": "juice",
    }
    assert {answers[name]["verdict"] for name in ("ecia", "upce", "weight", "alone")} == {"match"}
