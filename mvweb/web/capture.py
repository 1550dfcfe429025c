"""The screen on which products are entered one after another, with a phone's camera."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog, Product
from mvweb.services.catalog import capturing, catalogs, edits, facets
from mvweb.services.catalog.contents import Details
from mvweb.services.catalog.edits import Addition, Clash, ProductExistsError
from mvweb.services.query import searching
from mvweb.web.forms import NewProductForm
from mvweb.web.tags import picture_url
from search.errors import InputError

# So many of the products that need photos are handed to the page, which may lose its connection.
QUEUE = 200


def page(request: HttpRequest, name: str) -> HttpResponse:
    if request.method == "POST" and request.headers.get("Accept") == "application/json":
        return _save_in_background(request, name)
    catalog, existing = Catalog.objects.filter(name=name).first(), None
    if catalog is None:
        messages.info(request, "That catalogue has been deleted.")
        return redirect("catalogs")
    if request.method == "POST":
        try:
            added = _save(request, catalog)
            messages.success(request, f"Pictures added: {added.new_pictures}.")
            for cause in added.left_out:
                messages.error(request, f"Left out: {cause}")
            return redirect(catalogs.find_product(catalog, added.key))
        except ProductExistsError as error:
            existing = catalogs.find_product(catalog, error.key)
        except InputError as error:
            messages.error(request, str(error))
    context = {
        "catalog": catalog,
        "existing": existing,
        "next_key": edits.next_free_key(catalog),
        "fields": capturing.usual_fields(catalog),
        "categories": facets.offered(catalog).get("category", []),
        "queue": _queue(catalog, request.GET["queue"]) if "queue" in request.GET else None,
    }
    return render(request, "products/add.html", context)


@require_POST
def check(request: HttpRequest, name: str) -> JsonResponse:
    """What there is to warn of, in the photos and the item number that have been given so far."""
    catalog, key = get_object_or_404(Catalog, name=name), request.POST.get("key", "")
    try:
        with searching.turn():
            photos, _ = searching.read_uploads(request.FILES.getlist("photos"), [])
            if "scan" in request.POST and photos:
                return JsonResponse({"key": capturing.scanned(photos[0])})
            blurred, known = capturing.check(catalog, photos) if photos else ([], None)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    holder = catalog.products.filter(key=key).first()
    return JsonResponse({"blurred": blurred, "known": _brief(known), "holder": _brief(holder)})


def _save(request: HttpRequest, catalog: Catalog) -> Addition:
    form = NewProductForm.read(request.POST)
    details = Details(form["name"], form["category"], NewProductForm.attributes(form))
    uploads, clash = request.FILES.getlist("pictures"), Clash[form["clash"] or "REFUSE"]
    return edits.add_product(catalog, form["key"], uploads, details, clash)


def _save_in_background(request: HttpRequest, name: str) -> JsonResponse:
    try:
        catalog = catalogs.find(name)
        added = _save(request, catalog)
    except InputError as error:
        refusal = {"error": str(error), "isTaken": isinstance(error, ProductExistsError)}
        return JsonResponse(refusal, status=error.http_status)
    product = catalogs.find_product(catalog, added.key)
    return JsonResponse({"product": _brief(product), "leftOut": added.left_out})


def _queue(catalog: Catalog, first_key: str) -> list[dict[str, Any]]:
    bare = catalog.products.filter(views=None).order_by("key")
    products = [*bare.filter(key__gte=first_key)[:QUEUE], *bare.filter(key__lt=first_key)[:QUEUE]]
    return [
        {
            "key": one.key,
            "title": one.title,
            "facts": [one.category, one.attributes.get("location")],
        }
        for one in products[:QUEUE]
    ]


def _brief(product: Product | None) -> dict[str, str] | None:
    if product is None:
        return None
    cover = product.views.values_list("picture", flat=True).first()
    address = product.get_absolute_url()
    return {
        "key": product.key,
        "title": product.title,
        "address": address,
        "picture": picture_url(cover),
    }
