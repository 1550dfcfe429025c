from functools import partial
from itertools import groupby
from urllib.parse import quote, unquote

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services.catalog import catalogs, facets, feedback
from mvweb.services.experiments import query_lists
from mvweb.services.indexes import serving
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
            return _results(request)
        except InputError as error:
            return _refusal(request, error)
    known = {catalog.name: catalog for catalog in Catalog.objects.all()}
    if not known:
        return render(request, "search/welcome.html")
    wanted = request.GET.get("catalog") or unquote(request.COOKIES.get("catalog", ""))
    catalog = known.get(wanted) or next(iter(known.values()))
    offered = dict(facets.offered(catalog))
    context = {
        "catalogs": known.values(),
        "catalog": catalog,
        "methods": list(catalog.indexes.filter(view_count__gt=0).values_list("method", flat=True)),
        "unsearchable": serving.unsearchable_pictures(catalog),
        "busy": catalog.jobs.filter(state__in=ACTIVE).first(),
        "fusions": list(Fusion),
        "categories": offered.pop("category", []),
        "attributes": list(offered.items()),
        "samples": query_lists.samples(catalog),
        "max_photos": searching.MAX_PHOTOS,
        "kept_days": settings.MVWEB.keep_photos_days,
    }
    response = render(request, "search/page.html", context)
    # In a cookie, since writing to the session would wait behind an import.
    response.set_cookie("catalog", quote(catalog.name), settings.SESSION_COOKIE_AGE, samesite="Lax")
    return response


@for_every_role
@require_POST
def confirm(request: HttpRequest) -> HttpResponse:
    """The page sends the photos again, since those of a match are not kept."""
    try:
        with searching.turn():
            catalog, visit, photos = _query(request)
            copies = feedback.copies_to_keep(photos)
        product = catalogs.find_product(catalog, request.POST.get("product", ""))
        row, corrected = feedback.confirm(catalog, visit, copies, product.key)
    except InputError as error:
        return _refusal(request, error)
    return render(
        request, "search/confirmed.html", {"row": row, "product": product, "corrected": corrected}
    )


def _query(request: HttpRequest) -> tuple[Catalog, str, list[Photo]]:
    form = request.POST
    photos, _ = searching.read_uploads(request.FILES.getlist("photos"), form.getlist("crop"))
    return catalogs.find(form.get("catalog", "")), form.get("visit", ""), photos


def _results(request: HttpRequest) -> HttpResponse:
    """The part of the page that a search replaces."""
    form = request.POST
    asked = [(key, form.get(key, "")) for key in ("words", "category")]
    asked.append((form.get("attribute", ""), form.get("value", "")))
    where = [(key, value) for key, value in asked if key and value.strip()]
    method = form.get("method") or DEFAULT_METHOD
    with searching.turn():
        catalog, visit, photos = _query(request)
        answer = searching.search(
            catalog, photos, method, form.get("fusion"), where=where, all_twins=True
        )
        by_picture = groupby(answer.results, lambda result: result.twin_group or result.product.pk)
        groups = [list(group) for _, group in by_picture]
        figures = evidence_figures([group[0] for group in groups], photos)
        copies = feedback.copies_to_keep(photos) if answer.verdict == "none" else []

    if copies:
        nearest = [result.product.key for result in answer.results[:SUGGESTIONS]]
        feedback.without_waiting(
            partial(feedback.record_unresolved, catalog, visit, copies, nearest)
        )
    elif answer.verdict and visit:
        feedback.without_waiting(partial(feedback.forget_unresolved, catalog, visit))

    featured = 0 if answer.verdict == "none" else 1
    context = figures | {
        "answer": answer,
        "photos": photos,
        "verdict": answer.verdict,
        "first": groups[:featured],
        "others": groups[featured:],
        "is_code_contradicted": any(result.code for result in answer.results)
        and not answer.results[0].code,
    }
    return render(request, "search/results.html", context)


def _refusal(request: HttpRequest, error: InputError) -> HttpResponse:
    return render(request, "search/error.html", {"error": error}, status=error.http_status)
