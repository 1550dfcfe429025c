"""The editors' queue of confirmed and unresolved searches."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog, Feedback
from mvweb.services.catalog import catalogs, feedback
from mvweb.services.experiments import results
from mvweb.web.shortcuts import page_of, showing_mistakes


def queue(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    page = page_of(
        request, catalog.feedback.select_related("product").prefetch_related("photos"), 20
    )
    keys = [[row.product.key] if row.product else row.suggestions for row in page]
    products = results.covers(catalog, (key for own in keys for key in own))
    shown = [[products[key] for key in own if key in products] for own in keys]
    context = {
        "catalog": catalog,
        "page": page,
        "rows": list(zip(page, shown, strict=True)),
        "kept_days": settings.MVWEB.keep_photos_days,
    }
    return render(request, "catalogs/feedback.html", context)


@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    row, choice = get_object_or_404(Feedback, pk=pk), request.POST.get("choice")
    catalog = row.catalog
    with showing_mistakes(request):
        if choice == "discard":
            feedback.discard(Feedback.objects.filter(pk=pk))
        else:
            key = request.POST.get("other", "").strip() or request.POST.get("product", "")
            product = catalogs.find_product(catalog, key)
            if choice == "query":
                feedback.turn_into_query(row, product)
                messages.success(request, f"Added to the query set {feedback.QUERY_SET}.")
            else:
                feedback.turn_into_views(row, product)
                messages.success(request, f"The photos are now pictures of {product.title}.")
    return redirect("search") if "back" in request.POST else redirect("feedback", catalog.name)
