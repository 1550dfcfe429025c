import hashlib
import secrets
from collections.abc import Sequence
from itertools import chain, count
from urllib.parse import urlsplit

from mvweb.models import ApiToken, Catalog
from mvweb.services.errors import NotFoundError
from search.errors import InputError

DEFAULT_PORTS = {"http": 80, "https": 443}


def create(
    name: str, is_editor: bool = False, catalog: Catalog | None = None, origins: Sequence[str] = ()
) -> str:
    """The token itself, which cannot be shown again unless origins make it publishable."""
    name, token = name.strip(), f"mvw_{'pub_' if origins else ''}{secrets.token_urlsafe(32)}"
    if not 0 < len(name) <= 100:
        raise InputError("A token's name needs 1 to 100 characters")
    if origins and (is_editor or catalog is None):
        raise InputError(
            "A token with an origin is publishable, so it needs a catalogue and cannot edit"
        )
    fields = {
        "digest": _digest(token),
        "is_editor": is_editor,
        "catalog": catalog,
        "origins": sorted({origin_of(address) for address in origins}),
        "published_key": token if origins else "",
    }
    if not ApiToken.objects.get_or_create(name=name, defaults=fields)[1]:
        raise InputError(f"A token named {name!r} exists; revoke it or choose another name")
    return token


def publish(catalog: Catalog, addresses: Sequence[str]) -> None:
    """Make sure that the catalogue has a publishable token for these sites."""
    origins = sorted({origin_of(address) for address in addresses})
    if not origins:
        raise InputError("Give the address of at least one site")
    if all(token.origins != origins for token in catalog.tokens.all()):
        name, taken = f"{catalog.name[:40]} on {urlsplit(origins[0]).netloc[:50]}", _names()
        names = chain([name], (f"{name} {number}" for number in count(2)))
        create(next(one for one in names if one not in taken), catalog=catalog, origins=origins)


def origin_of(address: str) -> str:
    """As a browser sends it: the scheme, the host, and a port that is not the usual one."""
    try:
        parts = urlsplit(address.strip())
        host, usual_port = (
            (parts.hostname or "").encode("idna").decode(),
            DEFAULT_PORTS[parts.scheme],
        )
        port = "" if parts.port in {None, usual_port} else f":{parts.port}"
    except ValueError, KeyError:
        host = ""
    if not host or "*" in host:
        raise InputError(f"{address!r} is not a site's address, such as https://shop.example")
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def is_shop(origin: str) -> bool:
    """Whether any publishable token may be used from there."""
    listed = ApiToken.objects.exclude(published_key="").values_list("origins", flat=True)
    return any(origin in origins for origins in listed)


def revoke(name: str) -> None:
    if not ApiToken.objects.filter(name=name).delete()[0]:
        raise NotFoundError(f"No token is named {name!r}")


def find(token: str) -> ApiToken | None:
    return ApiToken.objects.select_related("catalog").filter(digest=_digest(token)).first()


def _names() -> set[str]:
    return set(ApiToken.objects.values_list("name", flat=True))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
