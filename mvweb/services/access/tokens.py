import hashlib
import secrets

from mvweb.models import ApiToken
from mvweb.services.errors import NotFoundError
from search.errors import InputError


def create(name: str, is_editor: bool = False) -> str:
    """The token itself, which cannot be shown again."""
    name, token = name.strip(), f"mvw_{secrets.token_urlsafe(32)}"
    if not 0 < len(name) <= 100:
        raise InputError("A token's name needs 1 to 100 characters")
    fields = {"digest": _digest(token), "is_editor": is_editor}
    if not ApiToken.objects.get_or_create(name=name, defaults=fields)[1]:
        raise InputError(f"A token named {name!r} exists; revoke it or choose another name")
    return token


def revoke(name: str) -> None:
    if not ApiToken.objects.filter(name=name).delete()[0]:
        raise NotFoundError(f"No token is named {name!r}")


def find(token: str) -> ApiToken | None:
    return ApiToken.objects.filter(digest=_digest(token)).first()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
