"""The HTTP API. Every operation needs a token; its OpenAPI page needs a login."""

from typing import Any

from django.contrib.auth.decorators import login_not_required, login_required
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import ValidationError
from ninja.security import HttpBearer

from mvweb import __version__
from mvweb.api import catalogs, search
from mvweb.models import ApiToken
from mvweb.services import tokens
from search.errors import InputError


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> ApiToken | None:
        return tokens.find(token)


api = NinjaAPI(
    title="mvweb",
    version=__version__,
    description="Product search by photo. Send `Authorization: Bearer TOKEN` with each request.",
    auth=Token(),
    docs=Swagger(settings={"validatorUrl": None}),
    docs_decorator=login_required,
)
api.add_router("", search.router)
api.add_router("", catalogs.router)


@api.exception_handler(InputError)
def refuse(request: HttpRequest, error: InputError) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=error.http_status)


@api.exception_handler(ValidationError)
def refuse_field(request: HttpRequest, error: ValidationError) -> HttpResponse:
    causes = [f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors]
    return refuse(request, InputError("; ".join(causes)))


def api_urls() -> tuple[list[Any], str, str]:
    urls: tuple[list[Any], str, str] = api.urls
    for pattern in urls[0]:
        pattern.callback = login_not_required(pattern.callback)
    return urls
