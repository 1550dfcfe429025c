from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from search.errors import InputError


def page_of(
    request: HttpRequest, rows: QuerySet[Any], size: int = 48, count: int | None = None
) -> Page[Any]:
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
