import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from evaluation.speed.installation import Installation
from search import generated
from tests.helpers import query, saved, shop, write, zipped
from tests.system.conftest import create_first_account, sql

pytestmark = pytest.mark.real


def import_and_wait(page, chooser, path):
    page.get_by_role("link", name="Import products").click()
    page.get_by_label(chooser).set_input_files(path)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("[data-state]")).to_have_text("Done", timeout=600_000)


def test_a_newcomer_goes_from_no_account_to_the_right_product(page, data, tmp_path):
    fruit = data / "grocery/train/Fruit"
    files = {
        f"{name}/{path.name}": path.read_bytes()
        for name in ("Banana", "Kiwi", "Lemon", "Lime", "Mango")
        for path in sorted((fruit / name).iterdir())[::10]
    }
    # Over 100 products, so that the answer comes through Milvus's shortlist.
    write(tmp_path, {"shop.zip": zipped(files | shop(range(100), views=1))})
    photos = sorted((data / "grocery/test/Fruit/Kiwi").iterdir())[:3]
    mvweb = Installation(tmp_path / "home")

    with mvweb.serve() as server:
        create_first_account(page, server)
        import_and_wait(page, "Choose a zip", tmp_path / "shop.zip")
        page.get_by_role("link", name="Search this catalogue").click()
        page.set_input_files("#choose", photos[:2])
        expect(page.locator("#results")).to_contain_text("2 photos")
        page.get_by_label("Add another angle").set_input_files(photos[2])
        expect(page.locator("#results")).to_contain_text("3 photos")
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", "Kiwi")
        expect(page.locator("[data-product]")).to_have_count(10)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    # A search that could not use Milvus would have queued a repair.
    assert sql(mvweb, "SELECT kind FROM mvweb_job") == [("ingest",)]


def test_a_folder_a_large_photo_and_a_bad_file(page, installed, tmp_path):
    folder = write(tmp_path / "shop", shop(range(6)) | {'c0/蜡"烛/1.jpg': query(9)[0].data})
    exif, large = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    generated.snapshot(4, 50).resize((4000, 3000)).rotate(90, expand=True).save(
        large, "JPEG", quality=98, exif=exif
    )
    write(tmp_path, {"large.jpg": large.getvalue(), "note.jpg": b"text"})

    with installed.serve() as server:
        create_first_account(page, server)
        import_and_wait(page, "Choose a folder", folder)
        page.get_by_role("link", name="Search this catalogue").click()
        page.set_input_files("#choose", tmp_path / "large.jpg")
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", "p4")
        size = page.locator("#photos img").evaluate("(i) => [i.naturalWidth, i.naturalHeight]")
        assert size == [1280, 960]

        page.set_input_files("#choose", tmp_path / "note.jpg")
        expect(page.get_by_role("alert")).to_contain_text("note.jpg: not an image")
        page.get_by_role("button", name="New search").click()
        page.set_input_files("#choose", saved(tmp_path, query(9)))
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", '蜡"烛')

        page.goto(f"{server.url}/api/v1/docs")
        expect(page.get_by_text("/api/v1/catalogs/{catalog}/search")).to_be_visible()
