import io

import numpy as np
import pytest
import zxingcpp
from PIL import Image
from playwright.sync_api import expect

from search.images import to_jpeg
from search.imaging import generated
from tests.helpers import counter, photo, query, saved, shop, wait_until, with_code, write, zipped
from tests.system.conftest import create_first_account, sql

pytestmark = pytest.mark.real


def import_and_wait(page, chooser, path):
    page.get_by_role("link", name="Import products").click()
    page.get_by_label(chooser).set_input_files(path)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import").click()
    expect(page.locator("[data-state]")).to_have_text("Done", timeout=600_000)


def settled(page):
    """Wait for the full answer, which takes the place of the first one."""
    expect(page.locator("#results:not([data-asking])[aria-busy=false]")).to_be_attached()


def release(page, held):
    """Let the next held request go on. Playwright hears of one only during a call to the page."""
    wait_until(lambda: page.evaluate("0") or held).pop(0).continue_()


def choose(page, files):
    page.set_input_files("#choose", files)
    expect(page.locator("#photos li").first).to_be_visible()
    settled(page)


def test_a_newcomer_goes_from_no_account_to_the_right_product(
    page, data, with_real_networks, tmp_path
):
    fruit = data / "grocery/train/Fruit"
    files = {
        f"{name}/{path.name}": path.read_bytes()
        for name in ("Banana", "Kiwi", "Lemon", "Lime", "Mango")
        for path in sorted((fruit / name).iterdir())[::10]
    }
    write(tmp_path, {"shop.zip": zipped(files | shop(range(6), views=1))})
    photos = sorted((data / "grocery/test/Fruit/Kiwi").iterdir())[:3]

    with with_real_networks.serve() as server:
        create_first_account(page, server)
        import_and_wait(page, "Choose a file", tmp_path / "shop.zip")
        page.get_by_role("link", name="Search this catalogue").click()
        page.set_input_files("#choose", photos[:2])
        expect(page.locator("#results")).to_contain_text("2 photos")
        page.get_by_label("Add another angle").set_input_files(photos[2])
        expect(page.locator("#results")).to_contain_text("3 photos")
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", "Kiwi")
        expect(page.locator("[data-product]")).to_have_count(10)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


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


def test_a_photo_that_is_chosen_before_the_script_has_loaded_is_searched(page, installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(3))), "--catalog=shop")
    delayed = []

    with installed.serve() as server:
        create_first_account(page, server)
        page.route("**/search.js", lambda route: delayed.append(route))
        page.reload(wait_until="commit")
        page.set_input_files("#choose", saved(tmp_path, query(2, 1)))
        release(page, delayed)
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", "p2")


def test_an_import_outlasts_a_proxys_error_and_its_form_works_after_back(page, installed, tmp_path):
    write(tmp_path, {"shop.zip": zipped(shop(range(2)))})
    with installed.serve("--no-workers") as server:
        create_first_account(page, server)
        page.get_by_role("link", name="Import products").click()
        page.get_by_label("Choose a file").set_input_files(tmp_path / "shop.zip")
        preview, held = page.get_by_role("button", name="Preview"), []
        page.route(page.url, lambda route: held.append(route), times=1)
        preview.click()
        expect(preview).to_be_disabled()
        # Playwright turns off the cache from which Back would restore the page with this event.
        page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: true}))")
        expect(preview).to_be_enabled()
        release(page, held)

        expect(page.locator("#live[data-live]")).to_be_visible()
        page.route(page.url, lambda route: route.fulfill(status=502, body="Bad gateway"))
        for _ in range(2):
            with page.expect_response(page.url) as failed:
                assert page.locator("#live[data-live]").is_visible()
            assert failed.value.request.resource_type == "fetch"


def test_an_export_a_crop_a_filter_and_a_confirmation(page, installed, pictures, tmp_path):
    rows = [f"item-{n},Item {n},Kind {n % 2},{pictures.url}/{n}.jpg" for n in range(8)]
    pictures.pictures = {f"/{n}.jpg": photo(n) for n in range(8)}
    pair = np.hstack([generated.snapshot(product, 5) for product in (2, 50)])
    files = {"export.csv": "\n".join(["Handle,Title,Type,Image Src", *rows])}
    write(tmp_path, files | {"pair.jpg": to_jpeg(Image.fromarray(pair))})
    first = page.locator("[data-product]").first

    def crop(left, right):
        settled(page)
        page.get_by_label("Crop this photo").click()
        frame = page.locator("dialog .frame").bounding_box()
        page.mouse.move(frame["x"] + left * frame["width"] + 3, frame["y"] + 3)
        page.mouse.down()
        page.mouse.move(frame["x"] + right * frame["width"], frame["y"] + frame["height"])
        page.mouse.up()
        page.get_by_role("button", name="Use this box").click()

    with installed.changed(MVWEB_PICTURE_HOSTS=pictures.host).serve() as server:
        create_first_account(page, server)
        import_and_wait(page, "Choose a file", tmp_path / "export.csv")
        page.get_by_role("link", name="Search this catalogue").click()
        choose(page, tmp_path / "pair.jpg")
        crop(0, 0.5)
        expect(first).to_have_attribute("data-product", "item-2")
        crop(0.5, 1)
        page.get_by_text("Filter").click()
        page.get_by_label("Category").fill("Kind 1")
        page.get_by_label("Category").blur()
        expect(page.locator("[data-product]")).to_have_count(4)

        settled(page)
        last = page.locator("[data-product]").last
        key = last.get_attribute("data-product")
        last.get_by_role("button", name="This is the right one").click()
        page.get_by_role("button", name="Add the photos as its pictures").click()
        expect(page.get_by_text("The photos are now pictures")).to_be_visible()
        wait_until(lambda: sql(installed, "SELECT DISTINCT state FROM mvweb_job") == [("done",)])
        page.set_input_files("#choose", saved(tmp_path, query(50, 1)))
        expect(first).to_have_attribute("data-product", key)


def test_the_page_reads_a_small_barcode_as_the_api_does(page, installed, tmp_path):
    table = "product,barcode,image\ntea,4006381333931,0-0.jpg\nsoap,,1-0.jpg"
    noise = np.random.default_rng(0).integers(100, 140, (3000, 4000, 3), np.uint8)
    large = with_code("4006381333931", zxingcpp.EAN13, Image.fromarray(noise), (901, 701), scale=6)
    *_, file = saved(write(tmp_path, {"a.csv": table}), [photo(0), photo(1), large])
    installed.run("ingest", tmp_path / "a.csv", "--catalog=shop")
    held = []

    with installed.serve() as server:
        create_first_account(page, server)
        page.route("**/search/", lambda route: held.append(route))
        page.set_input_files("#choose", file)
        release(page, held)
        expect(page.locator("[data-product]")).to_have_count(2)
        release(page, held)
        expect(page.get_by_text("code 4006381333931 is in the photo")).to_be_visible()


def test_boxes_are_swapped_and_moved_and_all_things_counted(page, with_real_networks, tmp_path):
    mvweb = with_real_networks
    mvweb.run("ingest", write(tmp_path / "shop", shop(range(10), views=1)), "--catalog=shop")
    files = {"three.jpg": counter([2, 9, 6], 3)[0], "four.jpg": counter([3, 7, 3, 5], 2)[0]}
    write(tmp_path, {name: to_jpeg(image) for name, image in files.items()})
    first = page.locator("[data-product]").first

    with mvweb.serve() as server:
        create_first_account(page, server)
        choose(page, tmp_path / "three.jpg")
        expect(page.get_by_text("Several products are in this photo")).to_be_visible()
        other = page.locator(".scene .other").first
        key = other.text_content()
        other.click()
        expect(first).to_have_attribute("data-product", key)

        page.get_by_label("Crop this photo").click()
        frame = page.locator("dialog .frame").bounding_box()
        third, middle = frame["width"] / 3, frame["y"] + frame["height"] / 2
        page.mouse.click(frame["x"] + third / 2, middle)
        page.mouse.down()
        page.mouse.move(frame["x"] + 2.5 * third, middle)
        page.mouse.up()
        page.get_by_role("button", name="Use this box").click()
        settled(page)
        expect(first).to_have_attribute("data-product", "p6")

        page.get_by_role("button", name="New search").click()
        page.get_by_role("radiogroup").get_by_text("Find all").click()
        choose(page, tmp_path / "four.jpg")
        expect(page.get_by_text("4 things found")).to_be_visible()
        page.get_by_label("Thing 2").select_option(label="Unknown")
        page.get_by_label("Thing 4").select_option(label="Do not count")
        page.get_by_label("Item number of a product that was missed").fill("=p8")
        page.keyboard.press("Enter")
        for count in ("2", "5"):
            page.locator("#counts").get_by_label("p3").fill(count)
            with page.expect_download() as download:
                page.get_by_role("button", name="Download the list").click()
            assert download.value.path().read_text("utf-8-sig").split() == [
                "product,name,category,count",
                f"p3,,c1,{count}",
                ",Unknown,,1",
                "'=p8,,,1",
            ]
        page.get_by_label("Search for 2 alone").click()
        expect(first).to_have_attribute("data-product", "p7")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_no_click_loses_a_confirmation_or_acts_twice(page, installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(6))), "--catalog=shop")
    write(tmp_path, {"next.zip": zipped(shop(range(1, 7)))})
    delayed, confirmed = [], "SELECT product_key FROM mvweb_feedback WHERE product_key != ''"

    with installed.serve() as server:
        create_first_account(page, server)
        page.route("**/search/confirm/", lambda route: delayed.append(route))
        choose(page, saved(tmp_path, query(2, 2)))
        page.locator("[data-right=p2]").click()
        page.get_by_role("button", name="New search").click()
        delayed.pop().abort()
        page.unroute("**/search/confirm/")
        page.get_by_role("button", name="Try again").click()
        expect(page.get_by_text("Confirmed as p2")).to_be_visible()

        choose(page, saved(tmp_path, query(3, 2)))
        page.locator("[data-right=p3]").dblclick(delay=80)
        page.get_by_label("Remove this photo").first.click()
        expect(page.locator("#results")).to_contain_text("1 photo")
        expect(page.get_by_text("Confirmed as p3")).to_be_visible()
        assert sorted(sql(installed, confirmed)) == [("p2",), ("p3",)]

        page.goto(f"{server.url}/tokens/")
        page.get_by_label("Name of the program").fill("till")
        page.get_by_role("button", name="Create token").dblclick()
        assert server.search(page.locator("[data-token]").text_content(), "shop", query(1))

        page.goto(f"{server.url}/import/?catalog=shop")
        page.get_by_label("Choose a file").set_input_files(tmp_path / "next.zip")
        page.get_by_role("checkbox", name="Sync").check()
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("[data-difference=p0]")).to_contain_text("Removed")
        page.get_by_role("button", name="Import").dblclick()
        expect(page.locator("[data-state]")).to_have_text("Done")
        page.get_by_role("link", name="See or undo the changes").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("status")).to_contain_text("Undid “Sync with next.zip”")
        assert sql(installed, "SELECT min(key), max(key) FROM mvweb_product") == [("p0", "p5")]


def test_training_is_watched_cancelled_resumed_and_used(page, installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(6))), "--catalog=shop")
    state, epochs = page.locator("[data-state]"), page.locator("[data-epochs]")
    curve = "(document.querySelector('.js-plotly-plot')?.data[0].y.length ?? 0)"

    with installed.serve() as server:
        create_first_account(page, server)
        page.goto(f"{server.url}/jobs/training/")
        page.get_by_text("Advanced").click()
        page.get_by_label("Epochs").fill("30")
        page.get_by_role("button", name="Start training").click()
        shown = wait_until(lambda: page.evaluate(curve))
        wait_until(lambda: page.evaluate(curve) > shown)
        page.get_by_role("button", name="Cancel").click()
        expect(state).to_have_text("Cancelled")
        assert int(epochs.text_content()) < 30
        page.get_by_role("button", name="Resume").click()
        expect(state).to_have_text("Done", timeout=300_000)
        expect(page.get_by_text("Resumed after epoch")).to_be_visible()
        page.get_by_role("link", name="Search with this model").click()
        page.set_input_files("#choose", saved(tmp_path, query(4)))
        expect(page.locator("#results")).to_contain_text("Fine-tuned")
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", "p4")
