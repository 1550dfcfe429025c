"""The editors' queue of confirmed and unresolved searches."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Feedback
from mvweb.services.catalog import catalogs, feedback
from mvweb.web.forms import FeedbackForm
from mvweb.web.shortcuts import action, page_of, showing_mistakes


def queue(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    page = page_of(request, catalog.feedback.prefetch_related("photos"), 20)
    keys = [[row.product_key] if row.product_key else row.suggestions for row in page]
    products = catalogs.covers(catalog, (key for own in keys for key in own))
    shown = [[products[key] for key in own if key in products] for own in keys]
    context = {
        "catalog": catalog,
        "page": page,
        "rows": list(zip(page, shown, strict=True)),
        "kept_days": settings.MVWEB.keep_photos_days,
    }
    return render(request, "catalogs/feedback.html", context)


@action("That search has already been dealt with.", "catalogs")
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Feedback, pk=pk, catalog__deleted=None)
    form = FeedbackForm.read(request.POST)
    catalog, choice, key = row.catalog, form["choice"], form["product"]
    with showing_mistakes(request):
        if choice == "discard":
            feedback.discard(Feedback.objects.filter(pk=pk))
            messages.success(request, "Discarded the search and its photos.")
        elif choice == "new":
            key = feedback.turn_into_product(row, form["name"])
            messages.success(
                request, f"The photos are now a new product, with the item number {key}."
            )
        elif not key:
            messages.error(request, "Choose which product it is, or find it by part of its name.")
        elif choice == "query":
            feedback.turn_into_query(row, key)
            messages.success(request, f"Added to the query set {feedback.QUERY_SET}.")
        else:
            title = catalogs.find_product(catalog, key).title
            feedback.turn_into_views(row, key)
            messages.success(request, f"The photos are now pictures of {title}.")
    return redirect("search") if "back" in request.POST else redirect("feedback", catalog.name)
