from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from mvweb.models import Catalog
from mvweb.models.job import ACTIVE
from mvweb.services import catalogs, query_lists, searching
from mvweb.web.drawing import evidence_figures
from search.errors import InputError
from search.fusion import Fusion
from search.methods import DEFAULT_METHOD


def page(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _results(request)
    known = {catalog.name: catalog for catalog in Catalog.objects.all()}
    if not known:
        return render(request, "search/welcome.html")
    wanted = request.GET.get("catalog") or request.session.get("catalog")
    catalog = known.get(wanted or "") or next(iter(known.values()))
    if request.session.get("catalog") != catalog.name:
        request.session["catalog"] = catalog.name
    context = {
        "catalogs": known.values(),
        "catalog": catalog,
        "methods": list(catalog.indexes.values_list("method", flat=True)),
        "busy": catalog.jobs.filter(state__in=ACTIVE).first(),
        "fusions": list(Fusion),
        "samples": query_lists.samples(catalog),
        "max_photos": searching.MAX_PHOTOS,
    }
    return render(request, "search/page.html", context)


def _results(request: HttpRequest) -> HttpResponse:
    """The part of the page that a search replaces."""
    try:
        photos = searching.read_uploads(request.FILES.getlist("photos"))
        answer = searching.search(
            catalogs.find(request.POST.get("catalog", "")),
            photos,
            request.POST.get("method") or DEFAULT_METHOD,
            request.POST.get("fusion"),
        )
    except InputError as error:
        return render(request, "search/error.html", {"error": error}, status=error.http_status)
    verdict = answer.ranking.verdict
    featured = 0 if verdict == "none" else 1
    context = evidence_figures(answer.results, photos) | {
        "answer": answer,
        "photos": photos,
        "verdict": verdict,
        "first": answer.results[:featured],
        "others": answer.results[featured:],
    }
    return render(request, "search/results.html", context)
