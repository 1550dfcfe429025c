"""How large a request's body may be, which its headers decide before any of it is stored."""

from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.db import DatabaseError, close_old_connections
from django.http import HttpRequest, parse_cookie

from mvweb.services.access import tokens
from mvweb.services.query.searching import MAX_QUERY_BYTES

# Enough for any form without files.
ANYONE_BYTES = 1 << 20
# With room to spare, so that a query just over its limit is told about that limit.
SEARCHER_BYTES = MAX_QUERY_BYTES + 50_000_000


def body_bytes(authorization: str, cookies: str) -> int:
    try:
        close_old_connections()
        is_editor = _role(authorization, cookies)
    except DatabaseError:  # It may be back in a moment, and a real body must not be dropped.
        return SEARCHER_BYTES
    if is_editor is None:
        return ANYONE_BYTES
    return settings.MVWEB.max_upload_mb * 10**6 if is_editor else SEARCHER_BYTES


def _role(authorization: str, cookies: str) -> bool | None:
    """Whether the sender is an editor, or None for a stranger."""
    if authorization and (token := tokens.find(authorization.partition(" ")[2])):
        return token.is_editor
    if not (key := parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)):
        return None
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(key)
    user = get_user(request)
    return user.is_staff if user.is_authenticated else None
