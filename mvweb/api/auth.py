from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer

from mvweb.models import ApiToken
from mvweb.services.access import tokens


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        return tokens.find(token)


class EditorToken(Token):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        found = super().authenticate(request, token)
        if found and not found.is_editor:
            raise HttpError(403, "This needs a token with the editor role")
        return found


def is_editor(request: HttpRequest) -> bool:
    token: ApiToken = request.auth  # type: ignore[attr-defined]
    return token.is_editor
