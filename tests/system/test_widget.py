"""A shop's site on another origin, with the snippet from the Storefront page."""

import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import photo, saved, write
from tests.system.conftest import create_first_account

pytestmark = pytest.mark.real

# The shop's own styles would ruin anything that they reach.
PAGE = "<html lang=de><style>button, img, dialog {{ display: none !important }}</style><body>{}"
ASK = """async ([address, key, where]) => {
  const body = new FormData();
  body.append("text", "cup");
  body.append("where", where);
  const request = { method: "POST", body, headers: { Authorization: `Bearer ${key}` } };
  return fetch(address, request).then((reply) => reply.status, () => "blocked");
}"""


@pytest.fixture
def site(tmp_path):
    """Serves the test's folder on a port of its own, as often as it is called."""

    def serve():
        handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
        server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    with ExitStack() as servers:
        yield serve


def test_from_an_export_to_a_visitor_on_a_products_page(installed, page, site, tmp_path):
    from playwright.sync_api import expect

    saved(tmp_path, [photo(n) for n in range(6)])
    rows = [f"cup-{n},<b>Cup</b> {n},Kiln,2.5,{n}-0.jpg" for n in range(6)]
    write(tmp_path, {"a.csv": "\n".join(["Handle,Title,Vendor,Variant Price,Image Src", *rows])})
    installed.run("ingest", tmp_path / "a.csv", "--catalog=shop")
    shop, stranger = site(), site()

    with installed.changed(MVWEB_VISITOR_SEARCHES="12").serve() as server:
        create_first_account(page, server)
        page.get_by_label("Words to search by").fill("cup-4")
        page.keyboard.press("Enter")
        page.locator("[data-product=cup-4]:first-child a").first.click()
        expect(page.get_by_role("heading", name="Similar products")).to_be_visible()
        page.go_back()
        expect(page.locator("[data-product]").first).to_have_attribute("data-product", "cup-4")

        page.goto(f"{server.url}/catalogs/shop/storefront/")
        page.get_by_label("Your shop's address").fill(shop)
        page.get_by_label("Currency").fill("EUR")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Get the snippet").click()
        expect(page.locator("[data-preview] li")).to_have_count(5)
        snippet = page.locator("[data-snippet]").inner_text()
        key = snippet.split('data-key="')[1].split('"')[0]
        write(tmp_path, {"index.html": PAGE.format(snippet), "products/cup-3/index.html": "Cup 3"})

        page.on("filechooser", lambda chooser: chooser.set_files(saved(tmp_path, [photo(3, 100)])))
        page.goto(shop)
        expect(page.get_by_role("button", name="Search by photo")).to_be_visible()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Take or choose a photo")).to_be_focused()
        page.keyboard.press("Enter")
        best = page.get_by_role("dialog").get_by_role("link").first
        expect(best).to_have_text("<b>Cup</b> 32,50 €")
        page.wait_for_function(
            "(image) => image.naturalWidth > 0", arg=best.locator("img").element_handle()
        )
        best.click()
        page.wait_for_url(f"{shop}/products/cup-3/")

        def ask(catalog="shop", where=""):
            return page.evaluate(
                ASK, [f"{server.url}/api/v1/catalogs/{catalog}/search", key, where]
            )

        assert [ask(), ask("other"), ask(where="vendor=Kiln")] == [200, 403, 403]
        page.goto(stranger)
        assert ask() == "blocked"
        page.goto(shop)
        assert [ask() for _ in range(12)][-1] == 429
        page.get_by_role("button", name="Search by photo").click()
        page.get_by_role("searchbox").fill("cup")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("too many searches")


def test_a_shops_preflight_is_allowed_as_a_servers_first_request(installed):
    first_request = """
from django.test import Client
from mvweb.services.access import tokens
from mvweb.services.catalog import lifecycle
tokens.publish(lifecycle.create("shop")[0], ["https://shop.test"])
headers = {"Host": "localhost", "Origin": "https://shop.test"}
headers["Access-Control-Request-Method"] = "POST"
reply = Client(headers=headers).options("/api/v1/catalogs/shop/search")
print(reply.headers.get("Access-Control-Allow-Origin"))"""
    installed.run("token", "list")  # It creates the database.
    assert installed.run("shell", "-v0", "-c", first_request).strip() == "https://shop.test"
