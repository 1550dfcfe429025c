import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from corsheaders.signals import check_request_enabled
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import DataError
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from mvweb.services.access import tokens
from mvweb.services.errors import as_refusal
from search.errors import InputError

SEARCH_PATHS = r"/api/v1/catalogs/[^/]+/(search|products/.+/similar)$"


def for_every_role[View: Callable[..., object]](view: View) -> View:
    view.for_every_role = True  # type: ignore[attr-defined]
    return view


# It stands here because middleware is loaded before the first request, and the API only during it.
@receiver(check_request_enabled)
def allow_shops(sender: object, request: HttpRequest, **_: object) -> bool:
    """Tells django-cors-headers which origins may read an answer."""
    is_search = re.match(SEARCH_PATHS, request.path)
    return bool(is_search) and tokens.is_shop(request.headers.get("Origin", ""))


class Logins(LoginRequiredMiddleware):
    """It leaves the session of an open address unread, or its answer would vary by cookie."""

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> Any:
        is_open = not getattr(view, "login_required", True)
        return None if is_open else super().process_view(request, view, *arguments)

    def handle_no_permission(self, request: HttpRequest, view: Any) -> Any:
        return redirect_to_login(page_to_return_to(request))


def page_to_return_to(request: HttpRequest) -> str:
    """A form's address cannot be opened after logging in, so this gives the page that had it."""
    if request.method in {"GET", "HEAD"}:
        return request.get_full_path()
    referrer = urlsplit(request.headers.get("Referer", ""))
    return urlunsplit(("", "", referrer.path or "/", referrer.query, ""))


class Roles(MiddlewareMixin):
    """A page is for editors unless it says otherwise."""

    def process_view(self, request: HttpRequest, view: Callable[..., object], *_: object) -> None:
        is_open = getattr(view, "for_every_role", not getattr(view, "login_required", True))
        if not (is_open or request.user.is_staff):
            raise PermissionDenied


class Refusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, InputError | DataError):
            return None
        refusal = as_refusal(error)
        return render(request, "refused.html", {"error": refusal}, status=refusal.http_status)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if response.status_code in {409, 503}:
            response.headers.setdefault("Retry-After", "2")
        elif response.status_code == 429:
            response.headers.setdefault("Retry-After", "60")
        return response
