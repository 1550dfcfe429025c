"""Words, similar products, ranges and offers, and what a storefront may and may not see."""

import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.test import Client
from django.utils import timezone

from mvweb.models import Catalog, Feedback, MissedWords, Product, SearchCount
from mvweb.services.access import tokens
from mvweb.services.catalog import lifecycle
from mvweb.services.catalog.amounts import amount_in
from mvweb.services.catalog.offers import offer_of
from mvweb.services.catalog.revisions import Revision, revise
from mvweb.services.catalog.storefront import Storefront
from mvweb.services.query import usage
from search.errors import InputError
from tests.helpers import photo, query, saved, uploads, write
from tests.mvweb.shop import confirm_and_add, words

SHOP, API = "https://shop.test", "/api/v1/catalogs/shop"
TABLE = """sku;name;Preis;qty;supplier;colour;status;parent;url;description;image
mug-1;"Mug&trade;";"2,49 €";3;Kiln Ltd;red;active;mug;;<p>Holds tea</p>;0-0.jpg
mug-2;"Mug&trade;";12;0;Kiln Ltd;blue;active;mug;javascript:alert(1);;1-0.jpg
pot-1;Teapot;"39.90, 55";0.00;Kiln Ltd;red;active;;https://shop.test/pot;;2-0.jpg
pot-2;Secret teapot;1,299.00;1;Hush Inc;;draft;;;;3-0.jpg
tin-1;Tea tin;;;;;;;;;
"""


@pytest.fixture
def shop(mvweb, tmp_path):
    usage.write()  # Another test's counts must not end up in this one's catalogue.
    saved(tmp_path, [photo(n) for n in range(4)])
    mvweb("ingest", write(tmp_path, {"a.csv": TABLE}) / "a.csv", "--catalog=shop")
    return Catalog.objects.get()


@pytest.fixture
def visitor(shop, mvweb):
    key = mvweb("token", "create", "site", "--catalog=shop", f"--origin={SHOP}:443/cart").strip()
    return Client(headers={"Authorization": f"Bearer {key}", "Origin": SHOP})


def found(reply):
    assert reply.status_code == 200, reply.text
    return [result["product"] for result in reply.json()["results"]]


@pytest.mark.parametrize(
    ("text", "amount"),
    {
        **{
            "2,49": 2.49,
            "1.299,50 €": 1299.5,
            "$1,299": 1299,
            "USD 1,299.00": 1299,
            "0,125": 0.125,
        },
        **{"1 299,5": 1299.5, "1.250 kg": 1.25, "1.250.000": 1250000, "-18 °C": -18, "49,- kr": 49},
        **dict.fromkeys(["12, 22", "M6", "1.2.2020", "3x4", "", "nan", "1e999"]),
    }.items(),
)
def test_amounts(text, amount):
    assert amount_in(text) == amount


@pytest.mark.parametrize(
    ("attributes", "address", "link"),
    [
        ({}, "", None),
        ({}, "https://s.test/", "https://s.test/products/a%2Fb"),
        ({"url key": "tea"}, "https://s.test/{url key}.html", "https://s.test/tea.html"),
        ({}, "https://s.test/{url key}.html", None),
        ({"link": "/p/1"}, "https://s.test", "https://s.test/p/1"),
        ({"url": "www.s.test/1"}, "", "https://www.s.test/1"),
        ({"url": " JavaScript:alert(1)"}, "https://s.test", None),
    ],
)
def test_links(attributes, address, link):
    catalog = Catalog(storefront={"address": address})
    assert offer_of(Product(catalog=catalog, key="a/b", attributes=attributes)).link == link


@pytest.mark.parametrize(
    ("attributes", "text"),
    [
        ({"price": "15.00 USD"}, "15.00 USD"),
        ({"price": "$9, $7"}, "from 7.00 CAD"),
        ({"price (eur)": "2,5"}, "2.50 EUR"),
        ({"price": "3", "currency": "isk"}, "3.00 ISK"),
        ({"price": "ask us"}, ""),
    ],
)
def test_prices(attributes, text):
    product = Product(catalog=Catalog(storefront={"currency": "CAD"}), attributes=attributes)
    assert offer_of(product).price_text == text


def test_ranges_and_negation(shop, api_of):
    api = api_of()
    for where, expected in {
        ("price<40",): "mug-1 mug-2 pot-1",
        ("price>2,49", "price<=12"): "mug-2",
        ("price>40", "price<50"): "",
        ("price=2.49",): "mug-1",
        ("qty!=0",): "mug-1 pot-2 tin-1",
        ("colour!=RED", "words!=tea"): "mug-2",
    }.items():
        listed = api.get(f"{API}/products", {"where": where}).json()
        assert [product["product"] for product in listed] == expected.split(), where
    assert "needs a number" in api.get(f"{API}/products?where=price<cheap").json()["detail"]


def test_words_and_similar_products_on_the_command_line(shop, mvweb, tmp_path):
    def ask(*options):
        lines = mvweb("search", "--catalog=shop", "--json", *options).splitlines()
        return [json.loads(line) for line in lines]

    [answer] = ask("--text", "MUG-1")
    assert answer["verdict"] is answer["confidence"] is None
    shown = {"name": "Mug™", "price": 2.49, "currency": "EUR", "description": "Holds tea"}
    assert shown.items() <= answer["results"][0].items()
    assert ask("--text=tin")[0]["results"][0]["picture"] is None

    def places(*options):
        return {one["product"]: one["variants"] for one in ask(*options)[0]["results"]}

    assert places("--like=mug-1").keys() == {"mug-2", "pot-1", "pot-2"}
    assert places("--like=mug-1", "--group").keys() == {"pot-1", "pot-2"}
    assert places("--like=tin-1") == {}
    assert places("--text=blue mug", "--group") == {"mug-2": ["mug-1"]}
    assert len(places("--like=pot-1", "--group", "--top=2")) == 2

    table = "query,text,image\na,teapot,\nb,mug-2,0-0.jpg\n"
    answers = ask("--queries", write(tmp_path, {"q.csv": table}) / "q.csv")
    assert [answer["results"][0]["product"] for answer in answers] == ["pot-1", "mug-2"]
    for options in (["--like=nothing"], ["--like=mug-1", "--text=red"], ["--text=red", "--all"]):
        with pytest.raises(CommandError):
            ask(*options)


def test_the_page_shows_results_as_a_shop_would(shop, admin_client):
    reply = admin_client.post("/search/", {"catalog": "shop", "text": "red"})
    for part in ("Mug™ 2.49 EUR", "from 39.90 In the shop"):
        assert part in words(reply)
    assert "distance" not in reply.text
    reply = admin_client.post("/search/", {"catalog": "shop", "text": "mug", "distances": "on"})
    assert "1 more variant" in words(reply)
    assert (reply.text.count("<article"), "distance" in reply.text) == (1, True)
    assert "Nothing found" in words(
        admin_client.post("/search/", {"catalog": "shop", "text": "sofa"})
    )

    page = admin_client.post("/search/", {"catalog": "shop", "photos": uploads([photo(0)])})
    assert ("Holds tea" in words(page), "<p>" in words(page)) == (True, False)
    assert "javascript:" not in page.text
    product = admin_client.get(shop.products.get(key="mug-2").get_absolute_url())
    assert "Similar products" in product.text
    assert 'href="javascript:' not in product.text


def test_a_storefront_sees_only_what_is_public(visitor, shop, work):
    confirmed = confirm_and_add("pot-1", photo(2, 100))
    work()
    reply = visitor.post(f"{API}/search", {"photos": uploads([photo(2, 100)])})
    assert reply["Access-Control-Allow-Origin"] == SHOP
    best = reply.json()["results"][0]
    assert (best["product"], best["price"], best["link"]) == ("pot-1", 39.9, f"{SHOP}/pot")
    replies = [
        reply,
        visitor.post(f"{API}/search", {"photos": uploads([photo(3)])}),
        visitor.post(f"{API}/search", {"photos": uploads([photo(3)]), "where": "words=mug"}),
        visitor.post(f"{API}/search", {"photos": uploads([photo(3)]), "text": "pot-2"}),
        visitor.post(f"{API}/search", {"text": "pot-2"}),
        visitor.post(f"{API}/search", {"text": "mug", "group": True}),
        visitor.get(f"{API}/products/pot-1/similar"),
    ]
    for secret in ("Kiln", "Secret", "pot-2", "Holds tea", '"red"', confirmed, photo(3).digest):
        assert not any(secret in reply.text for reply in replies if found(reply)), secret
    assert found(visitor.post(f"{API}/search", {"text": "kiln"})) == []
    assert visitor.get(f"{API}/products/pot-2/similar").status_code == 404
    assert not Feedback.objects.exists()
    for where in ("supplier=Kiln Ltd", "qty>0", "unknown=1"):
        assert visitor.post(f"{API}/search", {"text": "mug", "where": where}).status_code == 403
    for options in ({"top": 1000}, {"method": "avp"}):
        assert visitor.post(f"{API}/search", {"text": "mug", **options}).status_code in {400, 403}

    Storefront(public_attributes=["colour"]).save(shop)
    reply = visitor.post(f"{API}/search", {"text": "blue", "where": ["colour=blue", "price<40"]})
    assert reply.json()["results"][0]["attributes"] == {"colour": "blue"}


def test_a_thumbnail_needs_no_token_and_lasts_while_it_is_public(visitor, shop, client):
    link = visitor.post(f"{API}/search", {"text": "mug-1"}).json()["results"][0]["thumbnail"]
    reply = client.get(link)
    assert (reply["Content-Type"], reply.cookies, reply.get("Vary", "origin")) == (
        "image/jpeg",
        {},
        "origin",
    )
    assert "public" in reply["Cache-Control"]
    assert client.get(link.replace(photo(0).digest, photo(1).digest)).status_code == 404
    revise(shop, "mug-1", Revision(attributes={"status": "Draft"}))
    assert client.get(link).status_code == 404
    revise(shop, "mug-1", Revision(attributes={"status": "active"}))
    assert client.get(link).status_code == 200
    tokens.revoke("site")
    assert client.get(link).status_code == 404


def test_a_publishable_token_keeps_to_its_sites_and_its_rates(visitor, settings, admin_client):
    def ask(address="192.0.2.1", **headers):
        return visitor.post(f"{API}/search", {"text": "mug"}, headers=headers, REMOTE_ADDR=address)

    for origin in ("https://other.test", "http://shop.test", ""):
        reply = ask(Origin=origin)
        assert (reply.status_code, reply.has_header("Access-Control-Allow-Origin")) == (403, False)
    preflight = {"Origin": SHOP, "Access-Control-Request-Method": "POST"}
    for path, is_open in ((f"{API}/search", True), (f"{API}/products", False), ("/search/", False)):
        reply = Client().options(path, headers=preflight)
        assert reply.has_header("Access-Control-Allow-Origin") == is_open

    settings.MVWEB = settings.MVWEB.model_copy(
        update={"visitor_searches": 2, "storefront_searches": 5}
    )
    visits = ["192.0.2.1"] * 4 + [f"2001:db8::{n}" for n in range(3)] + ["192.0.2.2", "192.0.2.3"]
    assert [ask(address).status_code for address in visits] == [
        200,
        200,
        429,
        429,
        200,
        200,
        429,
        200,
        429,
    ]
    assert ask()["Retry-After"] == "60"


def test_a_token_of_one_catalogue_reaches_no_other(shop, mvweb, tmp_path, api_of):
    other = write(tmp_path / "other", {"a/1.jpg": photo(9).data})
    mvweb("ingest", other, "--catalog=other")
    api, theirs = api_of(catalog=shop), Catalog.objects.get(name="other")
    assert [catalog["name"] for catalog in api.get("/api/v1/catalogs").json()] == ["shop"]
    assert {job["catalog"] for job in api.get("/api/v1/jobs").json()} == {"shop"}
    for path, status in {
        f"/api/v1/pictures/{photo(0).digest}": 200,
        f"/api/v1/pictures/{photo(9).digest}": 404,
        f"/api/v1/jobs/{theirs.jobs.get().pk}": 404,
        "/api/v1/catalogs/other/products": 403,
        "/api/v1/catalogs/none/products": 403,
        "/metrics": 403,
    }.items():
        assert api.get(path).status_code == status, path
    lifecycle.delete(shop)
    lifecycle.create("shop")
    assert api.get(f"{API}/products").status_code == 403


@pytest.mark.parametrize(
    "origin", ["shop.test", "ftp://shop.test", "https://*.shop.test", "https://a:b"]
)
def test_an_origin_must_be_a_site(origin):
    with pytest.raises(InputError, match="not a site's address"):
        tokens.origin_of(origin)


def test_the_storefront_page_makes_one_key_and_saves_its_settings(shop, admin_client):
    page = "/catalogs/shop/storefront/"
    for _ in range(2):
        reply = admin_client.post(
            f"{page}keys/", {"sites": f"{SHOP}, https://Bücher.test/"}, follow=True
        )
    assert shop.tokens.get().origins == [SHOP, "https://xn--bcher-kva.test"]
    assert f'data-key="{shop.tokens.get().published_key}"' in words(reply)
    form = {"address": SHOP, "colour": "#112233", "button": '"Go"', "public_attributes": ["colour"]}
    assert 'data-button="&quot;Go&quot;"' in words(
        admin_client.post(f"{page}save/", form, follow=True)
    )
    refused = admin_client.post(f"{page}save/", form | {"address": "javascript:1"}, follow=True)
    assert "must begin with https://" in refused.text
    assert Storefront.of(Catalog.objects.get()).address == SHOP
    assert len(Client().get("/widget.js").content) < 30_000


def test_usage_keeps_counts_and_the_words_that_found_nothing(visitor, admin_client):
    for text in ("Sofa", "sofa ", "me@home.test", "mug"):
        visitor.post(f"{API}/search", {"text": text})
    for stage in ({"quick": "on", "more": "on"}, {}):
        admin_client.post("/search/", {"catalog": "shop", "photos": uploads(query(2)), **stage})
    page = words(admin_client.get("/usage/"))
    assert "5 searches" in page
    assert "sofa shop 2" in page
    assert set(SearchCount.objects.values_list("caller", flat=True)) == {"site", ""}
    assert MissedWords.objects.get().text == "sofa"
    MissedWords.objects.update(day=timezone.localdate() - timedelta(days=91))
    usage.expire_words()
    assert not MissedWords.objects.exists()


@pytest.mark.parametrize(("status", "shown"), [("active", {}), ("Draft", {"status": "Draft"})])
def test_only_an_unusual_status_is_among_a_products_details(status, shown):
    product = Product(catalog=Catalog(), attributes={"size": "M", "status": status})
    assert offer_of(product).details == {"size": "M", **shown}
