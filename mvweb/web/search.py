from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services.catalog import catalogs, facets, feedback
from mvweb.services.experiments import query_lists
from mvweb.services.indexes import open_indexes
from mvweb.services.query import searching
from mvweb.web.drawing import evidence_figures
from mvweb.web.forms import ConfirmationForm, SearchForm
from mvweb.web.middleware import for_every_role
from mvweb.web.presenting import presented
from search.errors import InputError
from search.fusion import Fusion
from search.images import Photo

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
        "methods": list(open_indexes.usable(catalog).values_list("method", flat=True)),
        "unsearchable": open_indexes.unsearchable_pictures(catalog),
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
        form = ConfirmationForm.read(request.POST)
        catalog = catalogs.find(form["catalog"])
        product = catalogs.find_product(catalog, form["product"])
        with searching.turn():
            copies = feedback.copies_to_keep(_photos(request, form))
        row, corrected = feedback.confirm(catalog, form["visit"], copies, product.key)
    except InputError as error:
        return _refusal(request, error)
    return render(
        request, "search/confirmed.html", {"row": row, "product": product, "corrected": corrected}
    )


def _photos(request: HttpRequest, form: dict[str, Any]) -> list[Photo]:
    return searching.read_uploads(request.FILES.getlist("photos"), form["crop"])[0]


def _results(request: HttpRequest) -> HttpResponse:
    """The part of the page that a search replaces."""
    form = SearchForm.read(request.POST)
    catalog, visit = catalogs.find(form["catalog"]), form["visit"]
    with searching.turn():
        photos = _photos(request, form)
        found = searching.search(
            catalog, photos, form["method"], form["fusion"], where=SearchForm.where(form)
        )
        verdict = found.answer.verdict
        drawn = [] if verdict == "none" else [group[0] for group in found.groups]
        figures = evidence_figures(drawn, photos)
        is_unknown = verdict == "none" and found.answer.doubt != "filter"
        copies = feedback.copies_to_keep(photos) if is_unknown else []

    if copies:
        nearest = [result.product.key for result in found.results[:SUGGESTIONS]]
        feedback.without_waiting(
            partial(feedback.record_unresolved, catalog, visit, copies, nearest)
        )
    elif verdict and visit:
        feedback.without_waiting(partial(feedback.forget_unresolved, catalog, visit))

    context = {"found": found, "answer": found.answer, "photos": photos, "verdict": verdict}
    return render(request, "search/results.html", context | figures | presented(found))


def _refusal(request: HttpRequest, error: InputError) -> HttpResponse:
    return render(request, "search/error.html", {"error": error}, status=error.http_status)
