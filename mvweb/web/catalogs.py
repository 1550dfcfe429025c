from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, facets
from mvweb.services.indexes import indexing, presets, tuning
from mvweb.web.shortcuts import page_of, showing_mistakes
from search.methods import DEFAULT_METHOD


def overview(request: HttpRequest) -> HttpResponse:
    return render(
        request, "catalogs/overview.html", {"catalogs": Catalog.objects.prefetch_related("indexes")}
    )


def detail(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    words = request.GET.get("q", "")
    products = catalogs.with_covers(facets.matching(catalog, [("words", words)]).order_by("key"))
    indexes = {index.method: index for index in catalog.indexes.all()}
    context = {
        "catalog": catalog,
        "page": page_of(request, products, count=None if words else catalog.product_count),
        "waiting": catalog.feedback.count(),
        "indexes": [
            (method, indexes.get(method))
            for method in dict.fromkeys([*presets.available(catalog), *indexes])
        ],
        "tuning": DEFAULT_METHOD in indexes and tuning.report(indexes[DEFAULT_METHOD]),
        "active_jobs": catalog.jobs.filter(state__in=ACTIVE),
    }
    return render(request, "catalogs/detail.html", context)


@require_POST
def build_index(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    with showing_mistakes(request):
        return redirect(jobs.send(indexing.create_job(catalog, request.POST.get("method", ""))))
    return redirect(catalog)


@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    catalogs.delete(get_object_or_404(Catalog, name=name))
    messages.success(request, f"Deleted the catalogue {name}.")
    return redirect("catalogs")
