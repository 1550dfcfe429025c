import re

import pytest
from django.contrib.auth.models import User
from django.core.exceptions import ImproperlyConfigured
from django.urls import URLResolver, get_resolver

from mvweb.environment import read_environment
from mvweb.services import accounts

PUBLIC = {"/accounts/login/", "/accounts/setup/1/"}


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
        for method in ("get", "post", "put", "delete"):
            reply = getattr(client, method)(path)
            if path.startswith("/api/") and reply.status_code != 302:
                assert reply.status_code in {401, 404, 405}, path
            else:
                assert reply.url.startswith("/accounts/login/"), path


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
