"""The HTTP API. Every operation needs a token; its OpenAPI page needs a login."""

from typing import Any

from django.contrib.auth.decorators import login_not_required, login_required
from django.db import DataError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI, Swagger
from ninja.errors import ValidationError

from mvweb import __version__
from mvweb.api import catalogs, jobs, products, revisions, search
from mvweb.api.auth import AnyToken, EditorToken, Token
from mvweb.services.errors import as_refusal
from search.errors import InputError

api = NinjaAPI(
    title="mvweb",
    version=__version__,
    description="Product search by photo. Send `Authorization: Bearer TOKEN` with each request.",
    auth=EditorToken(),
    docs=Swagger(settings={"validatorUrl": None}),
    docs_decorator=login_required,
)
api.add_router("", search.router, auth=AnyToken())
api.add_router("", catalogs.router, auth=Token())
api.add_router("", products.router)
api.add_router("", revisions.router)
api.add_router("", jobs.router)


@api.exception_handler(InputError)
@api.exception_handler(DataError)
def refuse(request: HttpRequest, error: Exception) -> HttpResponse:
    refusal = as_refusal(error)
    return api.create_response(request, {"detail": str(refusal)}, status=refusal.http_status)


@api.exception_handler(ValidationError)
def refuse_field(request: HttpRequest, error: ValidationError) -> HttpResponse:
    causes = [f"{problem['loc'][-1]}: {problem['msg']}" for problem in error.errors]
    return refuse(request, InputError("; ".join(causes)))


def api_urls() -> tuple[list[Any], str, str]:
    urls: tuple[list[Any], str, str] = api.urls
    for pattern in urls[0]:
        pattern.callback = login_not_required(pattern.callback)
    return urls
