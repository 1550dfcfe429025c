from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog, Product, View
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.catalog.products import Details
from mvweb.services.imports import importing
from mvweb.services.storage.pictures import STORE
from mvweb.web import drawing
from mvweb.web.middleware import for_every_role
from mvweb.web.shortcuts import showing_mistakes


@for_every_role
def detail(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product.objects.select_related("catalog"), pk=pk)
    return render(request, "products/detail.html", {"product": product})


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
    """Add a product, or pictures to the product that has this key."""
    catalog = get_object_or_404(Catalog, name=name)
    if request.method == "POST":
        key, title, category = (
            request.POST.get(field, "").strip() for field in ("key", "name", "category")
        )
        with showing_mistakes(request):
            uploads = request.FILES.getlist("pictures")
            report = importing.import_product(catalog, key, uploads, Details(title, category, {}))
            jobs.send_index_update(catalog)
            messages.success(request, f"Pictures added: {report.new_views}.")
            for cause in report.left_out:
                messages.error(request, f"Left out: {cause}")
        if product := catalog.products.filter(key=key).first():
            return redirect(product)
    return render(request, "products/add.html", {"catalog": catalog})


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(Product, pk=pk)
    catalogs.remove_views(product.catalog, product.views.all())
    return _after_removal(request, product)


@require_POST
def delete_view(request: HttpRequest, pk: int) -> HttpResponse:
    product = get_object_or_404(View, pk=pk).product
    catalogs.remove_views(product.catalog, product.views.filter(pk=pk))
    return _after_removal(request, product)


def _after_removal(request: HttpRequest, product: Product) -> HttpResponse:
    jobs.send_index_update(product.catalog)
    remains = product.views.exists()
    messages.success(request, "Removed the picture." if remains else f"Removed {product.title}.")
    return redirect(product if remains else product.catalog)
