from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header

from mvweb.models import Catalog, Job
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import catalogs, exporting, facets, lifecycle, rosters
from mvweb.services.indexes import indexing, open_indexes, presets, quality
from mvweb.web import selections
from mvweb.web.forms import DeletionForm, NameForm
from mvweb.web.shortcuts import action, page_of, showing_mistakes
from search.methods import DEFAULT_METHOD


def overview(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with showing_mistakes(request):
            catalog, _ = lifecycle.create(NameForm.read(request.POST)["name"])
            return redirect("add-product", catalog.name)
    context = {
        "previewed": set(Job.objects.filter(kind="preview").values_list("catalog", flat=True)),
        "catalogs": [
            (one, open_indexes.unsearchable_pictures(one)) for one in Catalog.objects.all()
        ],
        "deleted": lifecycle.deleted(),
    }
    return render(request, "catalogs/overview.html", context)


def detail(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    products = catalogs.with_covers(selections.listed(request, catalog))
    is_filtered = request.GET.get("q") or "bare" in request.GET
    indexes = {index.method: index for index in catalog.indexes.filter(view_count__gt=0)}
    context = {
        "catalog": catalog,
        "page": page_of(request, products, count=None if is_filtered else catalog.product_count),
        "needing_photos": rosters.products_without_views(catalog),
        "waiting": catalog.feedback.count(),
        "indexes": [
            (method, indexes.get(method))
            for method in dict.fromkeys([*presets.available(catalog), *indexes])
        ],
        "quality": DEFAULT_METHOD in indexes and quality.report(indexes[DEFAULT_METHOD]),
        "unsearchable": open_indexes.unsearchable_pictures(catalog),
        "holdings": lifecycle.holdings(catalog),
        "active_jobs": catalog.jobs.filter(state__in=ACTIVE),
        "previews": catalog.jobs.filter(kind="preview")
        .exclude(state__in=ACTIVE)
        .defer("params", "result"),
        "fields": ["category", *sorted(facets.names(catalog) - {"category", "product"})],
    }
    return render(request, "catalogs/detail.html", context)


def export(request: HttpRequest, name: str) -> StreamingHttpResponse:
    parts = exporting.zip_parts(get_object_or_404(Catalog, name=name))
    saved_as = content_disposition_header(True, f"{name}.zip") or ""
    return StreamingHttpResponse(
        parts, "application/zip", headers={"Content-Disposition": saved_as}
    )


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
