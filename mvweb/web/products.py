"""A product's page and a picture's, and what can be changed there."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.db.models import Case, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from mvweb.models import Catalog, Product, View
from mvweb.services.catalog import catalogs, edits, filters, revisions
from mvweb.services.catalog.contents import NO_DETAILS
from mvweb.services.catalog.edits import Clash
from mvweb.services.catalog.filters import Condition
from mvweb.services.catalog.revisions import Revision
from mvweb.services.query import searching
from mvweb.services.query.question import Question
from mvweb.services.storage.pictures import STORE
from mvweb.web import drawing
from mvweb.web.forms import EditForm, PickForm
from mvweb.web.middleware import for_every_role
from mvweb.web.presenting import cards_of
from mvweb.web.shortcuts import action, page_of, showing_mistakes, tell_edit, with_sync_warning
from search.errors import InputError

SIMILAR = 6
CHOICES = 6


@for_every_role
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    return _detail(request, get_object_or_404(Product.objects.select_related("catalog"), pk=pk))


def view(request: HttpRequest, pk: int) -> HttpResponse:
    from search.local.illustration import keypoint_panels
    from search.local.method import AVP

    shown = get_object_or_404(View.objects.select_related("product"), pk=pk)
    # They take a second or two, so they are drawn only on request.
    wanted = keypoint_panels(AVP, STORE.photo(shown.picture)) if "keypoints" in request.GET else []
    panels = [
        {
            "panel": panel,
            "image": drawing.data_uri(panel.image),
            "original": drawing.circles(panel.original[:, :2], panel.original[:, 2]),
            "additional": drawing.circles(panel.additional[:, :2], panel.additional[:, 2]),
        }
        for panel in wanted
    ]
    return render(request, "products/view.html", {"view": shown, "panels": panels})


def edit(request: HttpRequest, pk: int) -> HttpResponse:
    """If the edit is refused, the page keeps what was typed."""
    product = Product.objects.select_related("catalog").filter(pk=pk).first()
    if product is None:
        messages.info(request, "That product has been removed, or has another item number by now.")
        return redirect("catalogs")
    if request.method != "POST":
        return redirect(product)
    with showing_mistakes(request):
        form = EditForm.read(request.POST)
        attributes = dict.fromkeys(form["shown"] or ()) | EditForm.attributes(form)
        revision = Revision(form["name"], form["category"], attributes)
        outcome = revisions.revise(product.catalog, product.key, revision, form["key"])
        tell_edit(request, product.catalog, outcome, "Saved.")
        return redirect(catalogs.find_product(product.catalog, form["key"]))
    typed = zip(request.POST.getlist("attribute"), request.POST.getlist("value"), strict=False)
    return _detail(request, product, typed=request.POST, attributes=list(typed))


@action("That product has been removed, so the pictures were not added.", "catalogs")
def add_pictures(request: HttpRequest, pk: int) -> HttpResponse:
    product, uploads = get_object_or_404(Product, pk=pk), request.FILES.getlist("pictures")
    with showing_mistakes(request):
        added = edits.add_product(product.catalog, product.key, uploads, NO_DETAILS, Clash.EXPECTED)
        message = f"Pictures added: {added.new_pictures}."
        messages.success(request, with_sync_warning(product.catalog, message))
        for cause in added.left_out:
            messages.error(request, f"Left out: {cause}")
    return redirect(product)


@action("That product has already been merged or removed.", "catalogs")
def merge(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    with showing_mistakes(request):
        other = catalogs.find_product(product.catalog, PickForm.read(request.POST)["product"])
        outcome = revisions.merge(product.catalog, [other.key], product.key)
        tell_edit(request, product.catalog, outcome, f"Merged {other.title} into this product.")
    return redirect(product)


@action("That product has already been removed.", "catalogs")
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    outcome = edits.remove_products(product.catalog, [product.key])
    tell_edit(request, product.catalog, outcome, f"Removed {product.title}.")
    return redirect(product.catalog)


@action("That picture has been moved or removed.", "catalogs")
def make_cover(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View, pk=pk)
    product = view.product
    outcome = revisions.revise(product.catalog, product.key, Revision(), cover=view.picture)
    tell_edit(request, product.catalog, outcome, "That picture now comes first.")
    return redirect(product)


@action("That picture has already been moved or removed.", "catalogs")
def move_view(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View, pk=pk)
    product, catalog = view.product, view.product.catalog
    with showing_mistakes(request):
        target = catalogs.find_product(catalog, PickForm.read(request.POST)["product"])
        outcome = revisions.move_picture(catalog, product.key, view.picture, target.key)
        tell_edit(request, catalog, outcome, f"Moved the picture to {target.title}.")
        return redirect(product)
    return redirect("view", pk)


@action("That picture has already been removed.", "catalogs")
def delete_view(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View, pk=pk)
    outcome = edits.remove_picture(view.product.catalog, [view.product.key], view.picture)
    tell_edit(request, view.product.catalog, outcome, "Removed the picture.")
    return redirect(view.product)


def pick(request: HttpRequest, name: str) -> HttpResponse:
    """The choices for what has been typed into a product picker."""
    catalog, words = get_object_or_404(Catalog, name=name), request.GET.get("q", "")
    found = filters.matching(catalog, [Condition("words", words)]).exclude(
        key=request.GET.get("but")
    )
    exact_first = Case(
        When(key__iexact=words, then=0), When(name__istartswith=words, then=1), default=2
    )
    products = catalogs.with_covers(found.order_by(exact_first, "key"))[:CHOICES]
    return render(request, "products/choices.html", {"products": products, "is_typed": True})


def _detail(request: HttpRequest, product: Product, **form: Any) -> HttpResponse:
    cards = []
    with suppress(InputError), searching.turn():  # Its index may not be there yet.
        question = Question(product.catalog, like=product.key, top=SIMILAR, is_grouped=True)
        cards = cards_of(searching.search(question))
    context = {
        "product": product,
        "page": page_of(request, product.views.all()),
        "similar": cards,
        "attributes": list(product.attributes.items()),
        "is_from_search": urlsplit(request.headers.get("Referer", "")).path == reverse("search"),
    }
    return render(request, "products/detail.html", context | form)
