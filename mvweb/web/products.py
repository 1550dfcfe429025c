from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Product, View
from mvweb.services.catalog import catalogs, edits
from mvweb.services.catalog.contents import NO_DETAILS, Details
from mvweb.services.query import searching
from mvweb.services.query.question import Question
from mvweb.services.storage.pictures import STORE
from mvweb.web import drawing
from mvweb.web.forms import ProductForm
from mvweb.web.middleware import for_every_role
from mvweb.web.presenting import cards_of
from mvweb.web.shortcuts import action, showing_mistakes
from search.errors import InputError

SIMILAR = 6
CAN_UNDO = "You can undo that in the catalogue's history."


@for_every_role
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product.objects.select_related("catalog"), pk=pk)
    cards = []
    with suppress(InputError), searching.turn():  # Its index may not be there yet.
        question = Question(product.catalog, like=product.key, top=SIMILAR, is_grouped=True)
        cards = cards_of(searching.search(question))
    return render(request, "products/detail.html", {"product": product, "similar": cards})


def view(request: HttpRequest, pk: int) -> HttpResponse:
    from search.local.illustration import keypoint_panels
    from search.local.method import AVP

    shown = get_object_or_404(View.objects.select_related("product"), pk=pk)
    panels = [
        {
            "panel": panel,
            "image": drawing.data_uri(panel.image),
            "original": drawing.circles(panel.original[:, :2], panel.original[:, 2]),
            "additional": drawing.circles(panel.additional[:, :2], panel.additional[:, 2]),
        }
        for panel in keypoint_panels(AVP, STORE.photo(shown.picture))
    ]
    return render(request, "products/view.html", {"view": shown, "panels": panels})


def add(request: HttpRequest, name: str) -> HttpResponse:
    catalog, existing = Catalog.objects.filter(name=name).first(), None
    if catalog is None:
        messages.info(request, "That catalogue has been deleted.")
        return redirect("catalogs")
    if request.method == "POST":
        with showing_mistakes(request):
            form = ProductForm.read(request.POST)
            key, details = form["key"], Details(form["name"], form["category"], {})
            try:
                _add_pictures(request, catalog, key, details, is_new=True)
                return redirect(catalogs.find_product(catalog, key))
            except edits.ProductExistsError:
                existing = catalogs.find_product(catalog, key)
    return render(request, "products/add.html", {"catalog": catalog, "existing": existing})


@action("That product has been removed, so the pictures were not added.", "catalogs")
def add_pictures(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    with showing_mistakes(request):
        _add_pictures(request, product.catalog, product.key, NO_DETAILS, is_new=False)
    return redirect(product)


@action("That product has already been removed.", "catalogs")
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    edits.remove_products(product.catalog, [product.key])
    messages.success(request, f"Removed {product.title}. {CAN_UNDO}")
    return redirect(product.catalog)


@action("That picture has already been removed.", "catalogs")
def delete_view(request: HttpRequest, pk: int) -> HttpResponse:
    view = get_object_or_404(View, pk=pk)
    edits.remove_picture(view.product.catalog, view.product.key, view.picture)
    messages.success(request, f"Removed the picture. {CAN_UNDO}")
    return redirect(view.product)


def _add_pictures(
    request: HttpRequest, catalog: Catalog, key: str, details: Details, is_new: bool
) -> None:
    added = edits.add_product(catalog, key, request.FILES.getlist("pictures"), details, is_new)
    messages.success(request, f"Pictures added: {added.new_pictures}.")
    for cause in added.left_out:
        messages.error(request, f"Left out: {cause}")
