"""A keeper with a phone, and what the search page keeps and clears."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from search.images import decode
from tests.helpers import photo, query, saved, shop, wait_until, write, zipped
from tests.system.conftest import create_first_account, sql
from tests.system.test_browser import choose, settled

pytestmark = pytest.mark.real


def jobs_are_done(installed):
    return sql(installed, "SELECT DISTINCT state FROM mvweb_job") == [("done",)]


def test_from_an_empty_installation_to_ten_products_that_are_found(page, installed, tmp_path):
    camera = page.get_by_label("Take a photo")

    def enter(number):
        """Beside the camera, it takes two taps."""
        for shot in saved(tmp_path, [photo(number, 0), photo(number, 1)]):
            camera.set_input_files(shot)
        expect(page.locator("[data-photos] li")).to_have_count(2)
        page.get_by_label("Name", exact=True).click()
        page.keyboard.type(f"Thing {number}")
        if number in (2, 4):
            page.reload()  # A phone may close the page while its camera is open.
            expect(page.locator("[data-photos] li")).to_have_count(2)
        page.get_by_role("button", name="Save and next").dblclick()
        expect(page.locator("[data-photos] li")).to_have_count(0)

    with installed.serve() as server:
        create_first_account(page, server)
        page.get_by_label("Name of a new catalogue").fill("Stockroom")
        page.get_by_role("button", name="New catalogue").click()
        page.get_by_label("Category").fill("Tins")
        page.get_by_label("Location").fill("Shelf 3")
        expect(page.get_by_role("button", name="Save and next")).to_be_in_viewport()
        for number in range(7):
            enter(number)
        expect(page.get_by_text("not sent yet")).to_be_hidden()

        page.route(
            "**/add/",
            lambda route: route.abort() if route.request.method == "POST" else route.continue_(),
        )
        enter(7)
        enter(8)
        page.reload()
        expect(page.get_by_text("Waiting for a connection")).to_be_visible()
        enter(9)
        page.unroute("**/add/")
        page.goto(f"{server.url}/catalogs/")  # They are sent from any page.
        wait_until(lambda: page.evaluate("!localStorage.outbox"))
        assert sql(installed, "SELECT key, name, category, attributes FROM mvweb_product") == [
            (str(10001 + n), f"Thing {n}", "Tins", '{"location": "Shelf 3"}') for n in range(10)
        ]

        wait_until(lambda: jobs_are_done(installed))
        page.goto(f"{server.url}/search/")
        for number in range(10):
            choose(page, saved(tmp_path, query(number)))
            best = page.locator("[data-product]").first
            expect(best).to_have_attribute("data-product", str(10001 + number))
            expect(best).to_be_in_viewport(ratio=0.9)
            page.get_by_role("button", name="New search").click()

        page.goto(f"{server.url}/catalogs/Stockroom/add/")
        camera.set_input_files(saved(tmp_path, [photo(3, 0)]))
        expect(page.get_by_text("This looks like Thing 3, which you have.")).to_be_visible()


def test_the_search_page_keeps_and_clears_what_it_should(page, installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(6))), "--catalog=shop")
    decode(photo(2, 100)).save(tmp_path / "unshowable.tif")
    cards, tray, words = (
        page.locator("[data-product]"),
        page.locator("#photos li"),
        page.get_by_label("Words of the name"),
    )

    with installed.serve() as server:
        create_first_account(page, server)
        choose(page, tmp_path / "unshowable.tif")
        assert (
            tray.locator("img").evaluate("(image) => image.naturalWidth")
            == Image.open(tmp_path / "unshowable.tif").width
        )
        page.get_by_label("Crop this photo").click()
        frame = page.locator("dialog .frame").bounding_box()
        page.mouse.move(frame["x"] + 20, frame["y"] + 20)
        page.mouse.down()
        page.mouse.move(frame["x"] + frame["width"] - 20, frame["y"] + frame["height"] - 20)
        page.mouse.up()
        page.get_by_role("button", name="Use this box").click()
        page.get_by_text("Filter").click()
        words.fill("c0")
        words.blur()
        expect(cards).to_have_count(3)

        def by_its_link():
            cards.first.get_by_role("link").first.click()
            page.locator(".back").click()

        def by_back():
            cards.first.get_by_role("link").first.click()
            page.wait_for_url("**/products/*/")
            page.go_back()

        for come_back in (by_its_link, by_back, page.reload):
            settled(page)
            come_back()
            expect(cards).to_have_count(3)
            expect(tray.locator(".box")).to_be_visible()
            expect(page.locator("#filtered")).to_be_visible()

        page.set_input_files("#choose", saved(tmp_path, query(2, 16)))
        expect(page.get_by_role("alert")).to_contain_text("up to 16 photos")
        expect(cards).to_have_count(3)
        page.get_by_text("Filter").click()
        words.press("Escape")  # It clears the box as its x does, without a change.
        expect(cards).to_have_count(6)
        words.fill("c1")
        page.get_by_role("button", name="New search").click()
        expect(words).to_have_value("")

        page.goto(f"{server.url}/import/?catalog=shop")
        page.get_by_label("Choose a file").set_input_files(
            write(tmp_path, {"a.zip": zipped(shop([7]))}) / "a.zip"
        )
        page.context.clear_cookies()
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()


def test_a_job_that_ends_leaves_a_half_typed_filter(page, installed, tmp_path):
    installed.run("ingest", write(tmp_path / "shop", shop(range(3))), "--catalog=shop")
    with installed.serve("--no-workers") as server:
        create_first_account(page, server)
        sql(installed, "UPDATE mvweb_job SET state = 'queued'")
        page.goto(f"{server.url}/catalogs/shop/")
        page.get_by_label("Filter products").fill("hal")
        sql(installed, "UPDATE mvweb_job SET state = 'done'")
        expect(page.locator("#live[data-live]")).to_have_count(0)
        expect(page.get_by_label("Filter products")).to_have_value("hal")


def test_no_page_has_a_serious_fault_of_accessibility(page, installed, tmp_path):
    files = shop(range(4), views=3) | {f"c0/again/{n}.jpg": photo(2, 5 + n).data for n in range(2)}
    installed.run(
        "ingest",
        write(tmp_path / "shop", files | {"a.csv": "sku,name,price\np0,Tea,2\nbare,Nut,3"}),
        "--catalog=shop",
    )
    installed.run("evaluate", "--catalog=shop", "--method=auto")
    installed.run("token", "create", "site", "--catalog=shop", "--origin=https://shop.test")
    faults = set()

    def examine():
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            for fault in Axe().run(page).response["violations"]:
                if fault["impact"] in {"serious", "critical"}:
                    where = fault["nodes"][0]["html"][:120]
                    faults.add(f"{page.url} {scheme} {fault['id']} {where}")

    with installed.serve() as server:
        page.goto(f"{server.url}/accounts/login/")
        examine()
        create_first_account(page, server)
        examine()
        choose(page, saved(tmp_path, query(2, 1)))
        page.locator("[data-right]").first.click()
        expect(page.get_by_text("Confirmed as")).to_be_visible()
        examine()
        page.goto(f"{server.url}/catalogs/shop/health/")
        page.get_by_role("button", name="Check the catalogue").click()
        expect(page.get_by_role("button", name="Check again")).to_be_visible()
        examine()
        page.goto(f"{server.url}/import/")
        page.get_by_label("Choose a folder").set_input_files(tmp_path / "shop")
        page.get_by_role("button", name="Preview").click()
        expect(page.locator("[data-state]")).to_have_text("Ready to import")
        examine()
        page.goto(f"{server.url}/catalogs/shop/storefront/")
        page.get_by_role("button", name="Search by photo").click()
        examine()
        own = ("", "add/", "add/?queue", "feed/", "feedback/", "history/", "labels/", "storefront/")
        for path in (
            *(f"catalogs/shop/{name}" for name in own),
            *("catalogs/", "import/", "products/1/", "views/1/", "changes/1/", "usage/", "jobs/"),
            *("jobs/1/", "jobs/training/", "accounts/", "tokens/", "search/?text=tea", "nothing/"),
            *("benchmarks/", "benchmarks/1/", "benchmarks/new/", "benchmarks/queries/"),
            *("benchmarks/compare/", "benchmarks/runs/1/failures/", "benchmarks/1/queries/0/"),
        ):
            assert (
                page.goto(f"{server.url}/{path}", wait_until="networkidle").ok or path == "nothing/"
            ), path
            page.evaluate(
                "for (const part of document.querySelectorAll('details')) part.open = true"
            )
            examine()
    assert not faults, "\n".join(sorted(faults))
