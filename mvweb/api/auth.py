"""Which token may do what. An operation names the least that it needs."""

from typing import Any

from django.http import HttpRequest
from ninja.security import HttpBearer

from mvweb.models import ApiToken
from mvweb.services.access import rates, tokens
from mvweb.services.errors import ForbiddenError


class AnyToken(HttpBearer):
    """Publishable ones too."""

    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        if found := tokens.find(token):
            self.check(request, found)
        return found

    def check(self, request: HttpRequest, token: ApiToken) -> None:
        asked = request.resolver_match.kwargs.get("catalog") if request.resolver_match else None
        # A deleted catalogue's name may have gone to another one.
        if token.catalog and (token.catalog.deleted or asked not in {None, token.catalog.name}):
            raise ForbiddenError("This token is for another catalogue")
        if token.is_publishable:
            if not (request.headers.get("Origin") in token.origins or _is_own_page(request)):
                raise ForbiddenError("This token is for another site")
            rates.admit(token, request.META.get("REMOTE_ADDR", ""))


class Token(AnyToken):
    def check(self, request: HttpRequest, token: ApiToken) -> None:
        if token.is_publishable:
            raise ForbiddenError("A publishable token can only search")
        super().check(request, token)


class EditorToken(Token):
    def check(self, request: HttpRequest, token: ApiToken) -> None:
        if not token.is_editor:
            raise ForbiddenError("This needs a token with the editor role")
        super().check(request, token)


def token_of(request: HttpRequest) -> ApiToken:
    return request.auth  # type: ignore[attr-defined]


def within_reach(request: HttpRequest, field: str) -> dict[str, Any]:
    """The filter that keeps rows to the token's catalogue, whose id they have in this field."""
    catalog = token_of(request).catalog_id
    return {field: catalog} if catalog else {}


def _is_own_page(request: HttpRequest) -> bool:
    """The Storefront page shows the widget to an editor."""
    own = request.build_absolute_uri("/").rstrip("/")
    return request.headers.get("Origin", own) == own and request.user.is_staff
