from itertools import groupby

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services.catalog import catalogs, facets, feedback
from mvweb.services.experiments import query_lists
from mvweb.services.query import searching
from mvweb.web.drawing import evidence_figures
from mvweb.web.middleware import for_every_role
from search.errors import InputError
from search.fusion import Fusion
from search.images import Photo
from search.methods import DEFAULT_METHOD

SUGGESTIONS = 4


@for_every_role
def page(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        try:
            with searching.turn():
                return _results(request)
        except InputError as error:
            return _refusal(request, error)
    known = {catalog.name: catalog for catalog in Catalog.objects.all()}
    if not known:
        return render(request, "search/welcome.html")
    wanted = request.GET.get("catalog") or request.session.get("catalog")
    catalog = known.get(wanted or "") or next(iter(known.values()))
    if request.session.get("catalog") != catalog.name:
        request.session["catalog"] = catalog.name
    offered = dict(facets.offered(catalog))
    context = {
        "catalogs": known.values(),
        "catalog": catalog,
        "methods": list(catalog.indexes.values_list("method", flat=True)),
        "busy": catalog.jobs.filter(state__in=ACTIVE).first(),
        "fusions": list(Fusion),
        "categories": offered.pop("category", []),
        "attributes": list(offered.items()),
        "samples": query_lists.samples(catalog),
        "max_photos": searching.MAX_PHOTOS,
        "kept_days": settings.MVWEB.keep_photos_days,
    }
    return render(request, "search/page.html", context)


@for_every_role
@require_POST
def confirm(request: HttpRequest) -> HttpResponse:
    """The page sends the photos again, since those of a match are not kept."""
    try:
        with searching.turn():
            catalog, visit, photos = _query(request)
            product = catalogs.find_product(catalog, request.POST.get("product", ""))
            row = feedback.record(catalog, visit, photos, product=product)
    except InputError as error:
        return _refusal(request, error)
    return render(request, "search/confirmed.html", {"row": row})


def _query(request: HttpRequest) -> tuple[Catalog, str, list[Photo]]:
    form = request.POST
    photos, _ = searching.read_uploads(request.FILES.getlist("photos"), form.getlist("crop"))
    return catalogs.find(form.get("catalog", "")), form.get("visit", ""), photos


def _results(request: HttpRequest) -> HttpResponse:
    """The part of the page that a search replaces."""
    form, (catalog, visit, photos) = request.POST, _query(request)
    asked = [(key, form.get(key, "")) for key in ("words", "category")]
    asked.append((form.get("attribute", ""), form.get("value", "")))
    where = [(key, value) for key, value in asked if key and value.strip()]
    method = form.get("method") or DEFAULT_METHOD
    answer = searching.search(
        catalog, photos, method, form.get("fusion"), where=where, all_twins=True
    )
    if answer.verdict in {"uncertain", "none"}:
        nearest = [result.product.key for result in answer.results[:SUGGESTIONS]]
        feedback.record(catalog, visit, photos, suggestions=nearest)
    elif answer.verdict:
        feedback.forget(catalog, visit)

    by_picture = groupby(answer.results, lambda result: result.twin_group or result.product.pk)
    groups = [list(group) for _, group in by_picture]
    featured = 0 if answer.verdict == "none" else 1
    context = evidence_figures([group[0] for group in groups], photos) | {
        "answer": answer,
        "photos": photos,
        "verdict": answer.verdict,
        "first": groups[:featured],
        "others": groups[featured:],
    }
    return render(request, "search/results.html", context)


def _refusal(request: HttpRequest, error: InputError) -> HttpResponse:
    return render(request, "search/error.html", {"error": error}, status=error.http_status)
