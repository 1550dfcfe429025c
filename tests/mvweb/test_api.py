import json

import pytest
from django.test import Client

from mvweb.services import tokens
from search.images import Photo
from tests.helpers import query, saved, uploads

SEARCH = "/api/v1/catalogs/shop/search"


@pytest.fixture
def api(catalog):
    headers = {"Authorization": f"Bearer {tokens.create('test')}"}
    return Client(enforce_csrf_checks=True, headers=headers)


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
        (SEARCH, query(1, 1) * 17, {}, 400, "1 to 16 photos"),
        (SEARCH, query(1, 1), {"top": "many"}, 400, "top"),
        (SEARCH, query(1, 1), {"fussion": "lf-min"}, 400, "Unknown option 'fussion'"),
        (SEARCH, query(1, 1), {"method": "siglip2"}, 409, "no siglip2 index"),
        ("/api/v1/catalogs/nope/search", query(1, 1), {}, 404, "No catalogue"),
    ],
)
def test_bad_requests_name_their_cause(api, path, photos, fields, status, cause):
    reply = api.post(path, {"photos": uploads(photos), **fields})
    assert reply.status_code == status
    assert cause in reply.json()["detail"]
