from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, filters, lifecycle
from mvweb.services.catalog.filters import Condition
from mvweb.services.indexes import indexing, open_indexes, presets, quality
from mvweb.web.forms import DeletionForm
from mvweb.web.shortcuts import action, page_of, showing_mistakes
from search.methods import DEFAULT_METHOD


def overview(request: HttpRequest) -> HttpResponse:
    context = {
        "catalogs": [
            (one, open_indexes.unsearchable_pictures(one)) for one in Catalog.objects.all()
        ],
        "deleted": lifecycle.deleted(),
    }
    return render(request, "catalogs/overview.html", context)


def detail(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    words = request.GET.get("q", "")
    products = catalogs.with_covers(
        filters.matching(catalog, [Condition("words", words)]).order_by("key")
    )
    if only_bare := "bare" in request.GET:
        products = products.filter(views=None)
    indexes = {index.method: index for index in catalog.indexes.filter(view_count__gt=0)}
    context = {
        "catalog": catalog,
        "page": page_of(
            request, products, count=None if words or only_bare else catalog.product_count
        ),
        "needing_photos": catalog.products.filter(views=None).count(),
        "waiting": catalog.feedback.count(),
        "indexes": [
            (method, indexes.get(method))
            for method in dict.fromkeys([*presets.available(catalog), *indexes])
        ],
        "quality": DEFAULT_METHOD in indexes and quality.report(indexes[DEFAULT_METHOD]),
        "unsearchable": open_indexes.unsearchable_pictures(catalog),
        "holdings": lifecycle.holdings(catalog),
        "active_jobs": catalog.jobs.filter(state__in=ACTIVE),
    }
    return render(request, "catalogs/detail.html", context)


@action("That catalogue has been deleted.", "catalogs")
def build_index(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    with showing_mistakes(request):
        if method := request.POST.get("method"):
            return redirect(jobs.send(indexing.create_job(catalog, method)))
        return redirect(jobs.create_index_update(catalog, is_sent=True))
    return redirect(catalog)


@action("That catalogue has already been deleted.", "catalogs")
def delete(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    if DeletionForm.read(request.POST)["shown"] not in {None, catalog.pk}:
        raise Http404  # Its name has since gone to another one.
    lifecycle.delete(catalog)
    messages.success(request, f"Deleted the catalogue {name}. You can restore it below.")
    return redirect("catalogs")


@action("That catalogue has already been restored or emptied.", "catalogs")
def restore(request: HttpRequest, pk: int) -> HttpResponse:
    catalog = get_object_or_404(lifecycle.deleted(), pk=pk)
    lifecycle.restore(catalog)
    messages.success(request, f"Restored the catalogue as {catalog.name}.")
    return redirect(catalog)


@action("That catalogue has already been restored or emptied.", "catalogs")
def purge(request: HttpRequest, pk: int) -> HttpResponse:
    catalog = get_object_or_404(lifecycle.deleted(), pk=pk)
    lifecycle.purge(catalog)
    messages.success(request, f"Nothing of {catalog.name} is kept any more.")
    return redirect("catalogs")
