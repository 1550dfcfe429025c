from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from mvweb.models import Catalog
from mvweb.services.catalog.edits import Edit
from mvweb.services.catalog.revisions import SYNC_WARNING
from mvweb.services.errors import NotFoundError
from search.errors import InputError

View = Callable[..., HttpResponse]


def page_of(
    request: HttpRequest,
    rows: Any,
    size: int = 48,
    count: int | None = None,
) -> Page[Any]:
    """`rows` is anything that can be counted and sliced."""
    paginator = Paginator(rows, size)
    if count is not None:
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))


@contextmanager
def showing_mistakes(request: HttpRequest) -> Iterator[None]:
    """End the block at a user's mistake, and show it on the next page."""
    try:
        yield
    except InputError as error:
        messages.error(request, str(error))


def tell_edit(request: HttpRequest, catalog: Catalog, edit: Edit, message: str) -> None:
    """The message has a button that undoes the edit."""
    if edit.change is None:
        messages.info(request, "Nothing needed changing.")
        return
    messages.success(request, with_sync_warning(catalog, message), extra_tags=str(edit.change.pk))


def with_sync_warning(catalog: Catalog, message: str) -> str:
    return f"{message} {SYNC_WARNING}" if catalog.is_synced else message


def next_page(request: HttpRequest, fallback: str) -> str:
    """The address that the form names as `next`, if it is one of ours."""
    address = request.POST.get("next", "")
    is_ours = address.startswith("/") and url_has_allowed_host_and_scheme(address, None)
    return address if is_ours else fallback


def action(when_gone: str, fallback: str) -> Callable[[View], View]:
    """Mark a button's view. If its row is gone, after a second press or another editor's, say so.

    The message appears on the page that the form names as `next`, or else on `fallback`.
    """

    def decorate(view: View) -> View:
        @require_POST
        @wraps(view)
        def wrapped(request: HttpRequest, **arguments: Any) -> HttpResponse:
            try:
                return view(request, **arguments)
            except Http404, NotFoundError:
                messages.info(request, when_gone)
                return redirect(next_page(request, fallback))

        return wrapped

    return decorate
