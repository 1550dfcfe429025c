import re

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.urls import URLResolver, get_resolver

from mvweb.environment import read_environment
from mvweb.services.access import accounts, tokens
from mvweb.services.catalog import lifecycle

PUBLIC = {"/accounts/login/", "/accounts/setup/1/", "/health", "/ready", "/widget.js"}
PUBLIC |= {"/thumbnails/1.jpg"}
SEARCH_PAGES = {
    *(
        "/",
        "/accounts/logout/",
        "/search/",
        "/search/confirm/",
        "/search/counts/",
        "/search/convert/",
        "/products/1/",
    ),
    f"/pictures/{'0' * 64}/small.jpg",
}
SEARCH_OPERATIONS = {
    *("get /catalogs", "get /pictures/1", "post /catalogs/1/search", "post /catalogs/1/feedback"),
    *("get /catalogs/1/products", "get /catalogs/1/products/1", "get /catalogs/1"),
    "get /catalogs/1/products/1/similar",
}
SHOP = "https://shop.test"
METHODS = ("get", "post", "put", "patch", "delete")


def every_path(patterns=None, prefix="/"):
    for pattern in patterns or get_resolver().url_patterns:
        path = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from every_path(pattern.url_patterns, path)
        elif "^pictures" in path:
            yield f"/pictures/{'0' * 64}/small.jpg"
        else:
            yield re.sub("<.*?>", "1", path)


def test_every_address_needs_a_login_or_a_token(client, db):
    paths = set(every_path()) - PUBLIC
    assert len(paths) > 20
    for path in paths:
        for method in METHODS:
            reply = getattr(client, method)(path)
            if path.startswith(("/api/", "/metrics")) and reply.status_code != 302:
                assert reply.status_code in {401, 404, 405}, path
            else:
                assert reply.url.startswith("/accounts/login/"), path


def test_the_search_role_reaches_only_search(client, db):
    user, pages, operations = User.objects.create_user("counter"), set(), set()
    headers = {"Authorization": f"Bearer {tokens.create('till')}"}
    for path in set(every_path()) - PUBLIC - {"/metrics", "/api/v1/"}:
        for method in METHODS:
            client.force_login(user)
            if getattr(client, method)(path, headers=headers).status_code not in {403, 405}:
                pages.add(path)
                operations.add(f"{method} {path.removeprefix('/api/v1')}" * ("/api/" in path))
    assert {path for path in pages if "/api/" not in path} == SEARCH_PAGES
    assert {one for one in operations if one and not one.endswith(("docs", ".json"))} == (
        SEARCH_OPERATIONS
    )


def test_a_publishable_token_can_only_search_its_own_catalogue(client, db):
    def reached(catalog, origin):
        key = tokens.create(catalog + origin, catalog=lifecycle.create(catalog)[0], origins=[SHOP])
        headers = {"Authorization": f"Bearer {key}", "Origin": origin}
        return {
            f"{method} {path}"
            for path in set(every_path()) - PUBLIC - {"/api/v1/"}
            for method in METHODS
            if getattr(client, method)(path, headers=headers).status_code not in {302, 403, 405}
        }

    assert reached("1", SHOP) == {
        "post /api/v1/catalogs/1/search",
        "get /api/v1/catalogs/1/products/1/similar",
    }
    assert reached("2", SHOP) == reached("1", "https://other.test") == set()


def test_an_editor_creates_accounts_and_guessing_a_password_is_stopped(admin_client, client):
    form = {"username": "till", "password1": "lime-and-kiwi", "password2": "lime-and-kiwi"}
    admin_client.post("/accounts/", form | {"role": "search"})
    assert not User.objects.get(username="till").is_staff
    login = {"username": "till", "password": "lime-and-kiwi"}
    assert client.post("/accounts/login/", login).status_code == 302
    for _ in range(10):
        client.post("/accounts/login/", login | {"password": "guess"})
    reply = client.post("/accounts/login/", login)
    assert (reply.status_code, reply["Retry-After"]) == (429, "600")


def test_the_setup_link_works_once(client, db):
    form = {"username": "first", "password1": "lime-and-kiwi", "password2": "lime-and-kiwi"}
    assert client.post("/accounts/setup/guess/", form).status_code == 404
    path = accounts.setup_path()
    assert client.post(path, form).url == "/search/"
    assert client.post(path, form | {"username": "second"}).status_code == 404
    assert (User.objects.count(), accounts.setup_path()) == (1, None)


def test_the_defaults_are_safe(settings):
    assert not settings.MVWEB.debug
    assert len(settings.SECRET_KEY) >= 50
    for private in (settings.MVWEB.home, settings.MVWEB.home / "secret-key"):
        assert private.stat().st_mode & 0o077 == 0


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("MVWEB_MAX_UPLOAD_MB", "lots")
    with pytest.raises(ImproperlyConfigured, match="MVWEB_MAX_UPLOAD_MB"):
        read_environment()
