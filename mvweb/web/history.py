"""A catalogue's recent changes, which editors can look into, undo, or let go of."""

import re

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from mvweb.models import Catalog, Change
from mvweb.models.history import KEPT_FOR
from mvweb.services.catalog import history
from mvweb.services.catalog.differences import Totals
from mvweb.services.storage import pictures
from mvweb.web.forms import EmptyHistoryForm
from mvweb.web.shortcuts import action, next_page, page_of


def overview(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    page = page_of(request, catalog.changes.all(), 30)
    context = {
        "catalog": catalog,
        "page": page,
        "rows": [(change, Totals(**change.totals).summary) for change in page],
        "kept_days": KEPT_FOR.days,
    }
    return render(request, "history/overview.html", context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    change = _change(pk)
    page = page_of(request, change.products.all())
    context = {
        "change": change,
        "summary": Totals(**change.totals).summary,
        "page": page,
        "differences": history.differences_of(page),
    }
    return render(request, "history/detail.html", context)


@never_cache
def kept_picture(request: HttpRequest, pk: int, picture: str) -> HttpResponse:
    if not _change(pk).pictures.filter(picture=picture).exists():
        raise Http404
    return HttpResponse(pictures.rendition(picture, "small"), "image/jpeg")


@action("That change has already been undone, or is no longer kept.", "catalogs")
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    change = _change(pk)
    plan, _ = history.undo(change)
    summary = Totals.of(plan).summary or "Later changes had left nothing of it."
    messages.success(request, f"Undid “{change.title}”. {summary}")
    return redirect(_after_undo(request, change))


@action("That catalogue has been deleted.", "catalogs")
def empty(request: HttpRequest, name: str) -> HttpResponse:
    """Only as far as the page showed, since the editor has not seen what came later."""
    catalog = get_object_or_404(Catalog, name=name)
    newest = EmptyHistoryForm.read(request.POST)["newest"]
    seen = catalog.changes.filter(pk__lte=newest) if newest else catalog.changes.all()
    if history.forget(catalog, seen, is_erasing=True):
        messages.success(request, "The history is emptied, and what it kept is deleted.")
    else:
        messages.info(request, "The history has already been emptied.")
    return redirect("history", name)


def _after_undo(request: HttpRequest, change: Change) -> str:
    """The page that had the button, unless it was that of a product which has just gone."""
    address = next_page(request, reverse("history", args=[change.catalog.name]))
    page = re.fullmatch(r"/products/(\d+)/", address)
    is_gone = page and not change.catalog.products.filter(pk=page[1]).exists()
    return change.catalog.get_absolute_url() if is_gone else address


def _change(pk: int) -> Change:
    return get_object_or_404(Change.objects.select_related("catalog"), pk=pk, catalog__deleted=None)
