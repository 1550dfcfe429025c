import ssl
import time

import pytest
import trustme

from search.errors import InputError
from search.sources.downloads import Downloader, is_public
from search.sources.listing import BareLink, Link
from tests.helpers import PictureServer


def fetch(server, path):
    return Downloader([server.host]).fetch(Link(server.url + path), {})


def test_loopback_is_refused_unless_allowed_and_also_after_a_redirect(pictures):
    with pytest.raises(InputError, match="private address; allow it with MVWEB_PICTURE_HOSTS"):
        Downloader().fetch(Link(f"{pictures.url}/a.jpg"), {})
    with PictureServer() as other:
        pictures.replies["/a.jpg"].append((302, {"Location": f"{other.url}/a.jpg"}, b""))
        with pytest.raises(InputError, match="private address"):
            fetch(pictures, "/a.jpg")
        other.shutdown()
    assert (pictures.sent, other.sent) == ([("/a.jpg", 302)], [])


def test_https_needs_a_certificate_that_the_system_trusts(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with PictureServer(tls) as server:
        for link in (Link(f"{server.url}/a.jpg"), BareLink(f"{server.url}/a.jpg")):
            with pytest.raises(InputError, match=r"^https:.*CERTIFICATE_VERIFY_FAILED"):
                Downloader([server.host]).fetch(link, {})
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert fetch(server, "/a.jpg").photo.data.startswith(b"\xff\xd8")
        server.shutdown()


def test_only_a_link_without_a_scheme_may_do_without_https(pictures):
    address, downloader = f"https://{pictures.host}/a.jpg", Downloader([pictures.host])
    assert downloader.fetch(BareLink(address), {}).photo.data.startswith(b"\xff\xd8")
    with pytest.raises(InputError, match="SSL"):
        downloader.fetch(Link(address), {})


def test_which_addresses_are_public():
    """Only text is compared here; nothing is contacted."""
    private = ["10.0.0.1", "169.254.0.1", "100.64.0.1", "::1", "::ffff:127.0.0.1", "64:ff9b::a00:1"]
    assert not any(map(is_public, private))
    assert all(map(is_public, ["93.184.0.1", "2a00::1"]))


def test_a_retry_waits_as_long_as_it_is_told(pictures, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    pictures.replies["/a.jpg"] += [(429, {"Retry-After": 7}, b""), (302, {"Location": "/b"}, b"")]
    assert fetch(pictures, "/a.jpg").photo.data.startswith(b"\xff\xd8")
    assert waits == [7]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((200, {}, b"\n<!DOCTYPE html><title>Sign in</title>"), "gives a web page"),
        ((404, {}, b""), "answered 404"),
        ((200, {"Content-Length": 10**9}, b""), "over the limit of 100 MB"),
        ((200, {"Content-Length": 99}, b"cut"), "IncompleteRead"),
        ((302, {"Location": "file:///a.jpg"}, b""), "No host specified"),
    ],
)
def test_failures_name_the_link(pictures, reply, cause):
    pictures.replies["/a.jpg"].append(reply)
    with pytest.raises(InputError, match=rf"/a\.jpg: .*{cause}"):
        fetch(pictures, "/a.jpg")
