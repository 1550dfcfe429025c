import io
import time
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from django.conf import settings
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from evaluation.tables import as_csv
from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services.catalog import catalogs, facets, feedback
from mvweb.services.experiments import query_lists
from mvweb.services.indexes import open_indexes
from mvweb.services.query import searching, usage
from mvweb.services.query.question import MAX_PHOTOS, Question, check_count
from mvweb.services.query.result_rows import FoundAll
from mvweb.web.boxes import listed, scenes
from mvweb.web.drawing import evidence_figures
from mvweb.web.forms import ConfirmationForm, CountsForm, SearchForm
from mvweb.web.middleware import for_every_role
from mvweb.web.presenting import cards_of, presented
from search.errors import InputError
from search.fusion import Fusion
from search.images import Photo, shrink, to_jpeg

SUGGESTIONS = 4
# For each object of a search for all.
CHOICES = 5
FUSIONS = {
    Fusion.EF_AVG: "As one, by their average",
    Fusion.EF_MAX: "As one, by their strongest features",
    Fusion.LF_MIN: "By the closest pair",
    Fusion.LF_AVG: "By all pairs",
    Fusion.LF_WAVG: "By all pairs, weighted",
    Fusion.LF_IWAVG: "By all pairs, inversely weighted",
    Fusion.LF_MIN_AVG: "By each photo's closest picture",
    Fusion.LF_MIN_WAVG: "By each photo's closest picture, weighted",
}
# For words.
LISTED = 24
CONVERTED_SIDE = 1280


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
        "fusions": FUSIONS.items(),
        "categories": offered.pop("category", []),
        "attributes": list(offered.items()),
        "samples": query_lists.samples(catalog),
        "max_photos": MAX_PHOTOS,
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
            photos, _ = searching.read_uploads(request.FILES.getlist("photos"), form["crop"])
            check_count(len(photos))
            copies = feedback.copies_to_keep(photos)
        row, corrected = feedback.confirm(catalog, form["visit"], copies, product.key)
    except InputError as error:
        return _refusal(request, error)
    return render(
        request, "search/confirmed.html", {"row": row, "product": product, "corrected": corrected}
    )


@for_every_role
@require_POST
def convert(request: HttpRequest) -> HttpResponse:
    """A photo as a JPEG, for a browser that cannot show its format. It is not stored."""
    with searching.turn():
        photos, _ = searching.read_uploads(request.FILES.getlist("photos"), [])
        check_count(len(photos))
        return HttpResponse(to_jpeg(shrink(photos[0], CONVERTED_SIDE), 90), "image/jpeg")


@for_every_role
@require_POST
def counts(request: HttpRequest) -> FileResponse:
    """The list that a search for all products made, as the user has corrected it."""
    form = CountsForm.read(request.POST)
    known = catalogs.find(form["catalog"]).products.filter(key__in=form["product"])
    facts = {key: rest for key, *rest in known.values_list("key", "name", "category")}
    rows = [
        {"product": key, "name": name, "category": category, "count": count}
        for key, count in zip(form["product"], form["count"], strict=True)
        for name, category in [facts.get(key, ["" if key else "Unknown", ""])]
        if count
    ]
    return FileResponse(io.BytesIO(as_csv(rows)), as_attachment=True, filename="counts.csv")


def _results(request: HttpRequest) -> HttpResponse:
    """The part of the page that a search replaces."""
    form, started = SearchForm.read(request.POST), time.perf_counter()
    catalog = catalogs.find(form["catalog"])
    with searching.turn():
        photos, crops = searching.read_uploads(request.FILES.getlist("photos"), form["crop"])
        question = _question(catalog, photos, form)
        found = searching.answer(question)
        if isinstance(found, FoundAll):
            usage.count(question, found, "", started)
            context = {"catalog": catalog} | listed(found.items, photos, crops)
            return render(request, "search/all.html", context)
        answer = found.answer
        if not (form["more"] or answer.is_provisional):
            usage.count(question, found, "", started)
        if question.text:
            context = {"found": found, "cards": cards_of(found), "distances": form["distances"]}
            return render(request, "search/listed.html", context)
        drawn = [] if answer.verdict == "none" else [group[0] for group in found.groups]
        context = evidence_figures(drawn, photos) | {"scenes": scenes(found, photos, crops)}
        is_unknown = answer.verdict == "none" and answer.doubt != "filter"
        copies = feedback.copies_to_keep(photos) if is_unknown and not form["quick"] else []

    if copies:
        nearest = [result.product.key for result in found.results[:SUGGESTIONS]]
        feedback.without_waiting(
            partial(feedback.record_unresolved, catalog, form["visit"], copies, nearest)
        )
    elif answer.verdict and form["visit"] and not answer.is_provisional:
        feedback.without_waiting(partial(feedback.forget_unresolved, catalog, form["visit"]))

    context |= {"found": found, "answer": answer, "photos": photos, "verdict": answer.verdict}
    context |= {"distances": form["distances"]}
    return render(request, "search/results.html", context | presented(found))


def _question(catalog: Catalog, photos: list[Photo], form: dict[str, Any]) -> Question:
    question = Question(catalog, photos, where=SearchForm.where(form))
    if form["text"] and not (form["all"] and photos):
        return replace(question, text=form["text"], top=LISTED, is_grouped=True)
    return replace(
        question,
        wants_all=form["all"],
        method=form["method"],
        fusion=form["fusion"],
        top=CHOICES if form["all"] else question.top,
        is_framed=any(form["crop"]),
        is_quick=form["quick"],
    )


def _refusal(request: HttpRequest, error: InputError) -> HttpResponse:
    return render(request, "search/error.html", {"error": error}, status=error.http_status)
