"""What is done to several of a catalogue's products at once."""

import base64
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from mvweb.models import Catalog, Product
from mvweb.services.catalog import edits, filters, revisions
from mvweb.services.catalog.filters import Condition
from mvweb.services.catalog.revisions import Revision
from mvweb.web.forms import SelectionForm
from mvweb.web.shortcuts import action, next_page, showing_mistakes, tell_edit
from search.errors import InputError
from search.sources.roles import folded

MOST_LABELS = 2000
MOST_MERGED = 20


def listed(request: HttpRequest, catalog: Catalog) -> QuerySet[Product]:
    """The products that pass the filter in the page's address."""
    products = filters.matching(catalog, [Condition("words", request.GET.get("q", ""))])
    return (products.filter(views=None) if "bare" in request.GET else products).order_by("key")


@action("That catalogue has been deleted.", "catalogs")
def change(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    with showing_mistakes(request):
        form = SelectionForm.read(request.POST)
        keys = (
            list(listed(request, catalog).values_list("key", flat=True))
            if form["everything"]
            else form["product"]
        )
        if form["choice"] == "labels":
            return _labels(request, catalog, keys)
        _change(request, catalog, keys or [], form)
    return redirect(next_page(request, reverse("catalog", args=[name])))


def labels(request: HttpRequest, name: str) -> HttpResponse:
    """For the products that the address names, or else for all."""
    catalog = get_object_or_404(Catalog, name=name)
    all_keys = listed(request, catalog).values_list("key", flat=True)[: MOST_LABELS + 1]
    return _labels(request, catalog, request.GET.getlist("product") or list(all_keys))


def _change(request: HttpRequest, catalog: Catalog, keys: list[str], form: dict[str, Any]) -> None:
    if form["choice"] == "remove":
        outcome, message = edits.remove_products(catalog, keys), f"Removed {edits.named(keys)}."
    elif form["choice"] == "merge":
        if not 1 < len(keys) <= MOST_MERGED:
            raise InputError(f"Tick 2 to {MOST_MERGED} products to merge them")
        outcome, message = revisions.merge(catalog, keys, keys[0]), f"Merged them into {keys[0]}."
    else:
        outcome = revisions.revise_all(catalog, keys, _revision(form["field"], form["value"]))
        message = f"Changed {edits.named(keys)}."
    tell_edit(request, catalog, outcome, message)


def _revision(field: str, value: str) -> Revision:
    if not field:
        raise InputError("Say what to change, such as category or location")
    if folded(field) in {"name", "category"}:
        return Revision(name=value) if folded(field) == "name" else Revision(category=value)
    return Revision(attributes={field: value or None})


def _labels(request: HttpRequest, catalog: Catalog, keys: list[str]) -> HttpResponse:
    import zxingcpp

    def code_of(key: str) -> str:
        drawing = zxingcpp.create_barcode(key, zxingcpp.QRCode).to_svg(scale=4)
        return f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"

    if not keys:
        raise InputError("Choose at least one product")
    products = catalog.products.filter(key__in=keys[:MOST_LABELS]).order_by("key")
    context = {
        "catalog": catalog,
        "labels": [(product, code_of(product.key)) for product in products],
        "is_cut": len(keys) > MOST_LABELS,
    }
    return render(request, "products/labels.html", context)
