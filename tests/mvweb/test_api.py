import json
import threading

import pytest

from mvweb.services.access import tokens
from mvweb.services.query import searching
from search.images import Photo
from tests.helpers import blank_png, photo, query, saved, uploads

SEARCH = "/api/v1/catalogs/shop/search"


def test_the_api_answers_as_the_command_does(api, mvweb, tmp_path):
    answer = api.post(SEARCH, {"photos": uploads(query(7)), "fusion": "lf-min", "top": 4}).json()
    options = ["--catalog=shop", "--json", "--fusion=lf-min", "--top=4"]
    assert answer == json.loads(mvweb("search", *options, *saved(tmp_path, query(7))))
    assert answer["results"][0]["product"] == "p7"
    picture = api.get(f"/api/v1/pictures/{answer['results'][0]['picture']}?size=large")
    assert picture.content.startswith(b"\xff\xd8")


def test_catalogues_are_listed(api):
    assert api.get("/api/v1/catalogs").json() == [
        {"name": "shop", "products": 12, "methods": ["auto"]}
    ]


def test_a_revoked_token_stops_working(api):
    tokens.revoke("test")
    assert api.post(SEARCH, {"photos": uploads(query(1))}).status_code == 401


@pytest.mark.parametrize(
    ("path", "photos", "fields", "status", "cause"),
    [
        (SEARCH, [], {}, 400, "photos"),
        (SEARCH, [Photo("note.txt", b"hi")], {}, 400, "note.txt: not an image"),
        (SEARCH, [Photo("a.jpg", b"")], {}, 400, "a.jpg: the file is empty"),
        (SEARCH, [blank_png(16_000, 15_000)], {}, 400, "too large to search with"),
        (SEARCH, query(1, 1) * 17, {}, 400, "1 to 16 photos"),
        (SEARCH, query(1, 1), {"top": "many"}, 400, "top"),
        (SEARCH, query(1, 1), {"crop": "0,0,2,1"}, 400, "between 0 and 1"),
        (SEARCH, query(1, 2), {"crop": "0,0,1,1"}, 400, "one crop for each photo"),
        (SEARCH, query(1, 1), {"where": "red"}, 400, "not KEY=VALUE"),
        (SEARCH, query(1, 1), {"fussion": "lf-min"}, 400, "Unknown option 'fussion'"),
        (SEARCH, query(1, 1), {"method": "siglip2"}, 409, "no siglip2 index"),
        ("/api/v1/catalogs/nope/search", query(1, 1), {}, 404, "No catalogue"),
    ],
)
def test_bad_requests_name_their_cause(api, path, photos, fields, status, cause):
    reply = api.post(path, {"photos": uploads(photos), **fields})
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_products_life(api, work):
    def best(**fields):
        answer = api.post(
            SEARCH, {"photos": uploads(query(40, 2)), "crop": ["", "0,0,1,.9"], **fields}
        )
        return [one["product"] for one in answer.json()["results"][:1]]

    products = "/api/v1/catalogs/shop/products"
    new = {"product": "a/b", "attributes": '{"Size": "M6"}', "name": "Bolt"}
    job = api.post(products, new | {"pictures": uploads([photo(40), photo(40, 1)])}).json()["job"]
    work()
    assert api.get(f"/api/v1/jobs/{job}").json()["state"] == "done"
    assert api.get("/api/v1/jobs").json()[0]["catalog"] == "shop"
    assert best() == best(where="size=m6") == ["a/b"]

    changed = api.patch(
        f"{products}/a/b", {"attributes": {"size": "M8"}}, "application/json"
    ).json()
    assert (changed["name"], best(where="size=m6")) == ("Bolt", [])
    assert (changed.pop("change") > 0, changed.pop("warning")) == (True, None)
    assert api.get(products, {"where": "size=M8"}).json() == [changed]
    api.delete(f"/api/v1/catalogs/shop/pictures/{changed['pictures'][0]}?product=a/b")
    assert api.get(f"{products}/a/b").json()["pictures"] == changed["pictures"][1:]
    api.delete(f"{products}/a/b")
    assert best() != ["a/b"]


def test_a_patch_changes_only_the_attributes_that_it_names(api):
    def patched(attributes):
        address = "/api/v1/catalogs/shop/products/p1"
        return api.patch(address, {"attributes": attributes}, "application/json").json()[
            "attributes"
        ]

    patched({"Size": "M6", "colour": "red", "gtin": "1"})
    assert patched({"size": "M8"}) == {"size": "M8", "colour": "red", "gtin": "1"}
    assert patched({"colour": None, "unknown": None}) == {"size": "M8", "gtin": "1"}


def test_catalogues_are_created_and_deleted_only_on_purpose(api):
    def add():
        form = {"product": "a", "pictures": uploads([photo(40)])}
        return api.post("/api/v1/catalogs/shpo/products", form).status_code

    address = "/api/v1/catalogs/shpo"
    assert (add(), api.get(address).status_code) == (404, 404)
    assert (api.put(address).status_code, add(), api.put(address).status_code) == (201, 200, 200)
    assert api.get(address).json()["products"] == 1
    assert [api.delete(address).status_code for _ in range(2)] == [204, 404]
    assert add() == 404


def test_feedback_joins_the_queue(api, catalog):
    told = {"photos": uploads(query(3)), "product": "p3"}
    assert api.post("/api/v1/catalogs/shop/feedback", told).status_code == 204
    assert catalog.feedback.get().product_key == "p3"


def test_overload_is_refused_with_a_time_to_retry(api, monkeypatch):
    monkeypatch.setattr(searching, "_admitted", threading.Semaphore(0))
    reply = api.post(SEARCH, {"photos": uploads(query(1))})
    assert (reply.status_code, reply["Retry-After"]) == (503, "2")


def test_metrics_and_request_ids(api):
    assert api.get("/ready", headers={"X-Request-ID": "abc"})["X-Request-ID"] == "abc"
    metrics = api.get("/metrics").text
    assert 'mvweb_request_seconds_count{route="ready",status="200"}' in metrics
    assert 'mvweb_views{catalog="shop"} 24' in metrics
