"""Starting evaluations, and the query sets that they use."""

from collections.abc import Iterator, Sequence

from django.conf import settings
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from mvweb.models import Catalog, Evaluation, Job, QueryList, SpeedReport
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.experiments import dashboard, evaluating, query_lists
from mvweb.services.indexes import presets
from mvweb.web.forms import EvaluationForm, QuerySetForm
from mvweb.web.packing import Packer, packing_uploads
from mvweb.web.shortcuts import action, page_of, showing_mistakes
from search.errors import InputError
from search.sources.files import Archive
from search.sources.queries import find_queries


def overview(request: HttpRequest) -> HttpResponse:
    evaluations = Evaluation.objects.select_related("catalog", "job").defer("queries", "job__log")
    page = page_of(request, evaluations.defer("products"), 20)
    for evaluation in page:
        evaluation.titles = dashboard.titles(evaluation)
    query_sets = query_lists.with_answers()
    context = {
        "page": page,
        "active_jobs": Job.objects.filter(kind="evaluate", state__in=ACTIVE),
        "query_lists": query_sets.select_related("catalog").annotate(size=Count("photos")),
        "speed": SpeedReport.objects.first(),
    }
    return render(request, "benchmarks/overview.html", context)


def start(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        with showing_mistakes(request):
            form = EvaluationForm.read(request.POST)
            catalog_id, _, list_id = form["data"].partition(":")
            catalog = Catalog.objects.filter(pk=catalog_id).first()
            query_list = QueryList.objects.filter(catalog=catalog, pk=list_id or 0).first()
            if catalog is None or (list_id and query_list is None):
                raise InputError("That catalogue or query set has been deleted. Choose another.")
            job = evaluating.create_job(
                catalog,
                query_list,
                form["method"],
                relevance=form["relevance"],
                settings=_verification(form["method"], form["verify"]),
                seed=form["seed"] or 0,
            )
            return redirect(jobs.send(job))
    given, methods = request.POST or request.GET, presets.available()
    context = {
        "choices": list(_data_choices()),
        "methods": methods,
        "given": given,
        "ticked": given.getlist("method") if request.POST else methods[:2],
    }
    return render(request, "benchmarks/start.html", context)


@packing_uploads
def upload_queries(request: HttpRequest, packer: Packer) -> HttpResponse:
    if request.method != "POST":
        context = {"catalogs": Catalog.objects.all(), "max_mb": settings.MVWEB.max_upload_mb}
        return render(request, "benchmarks/upload.html", context)
    try:
        form = QuerySetForm.read(request.POST)
        catalog, name = catalogs.find(form["catalog"]), form["name"]
        if catalog.query_lists.filter(name=name).exists():
            raise InputError("Give the query set a name that this catalogue does not have yet")
        label, archive = packer.archive()
        queries = find_queries(Archive(archive, label))
        query_lists.require_answers(catalog, queries)
        saved = query_lists.save(catalog, name, queries)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    messages.success(request, f"Stored the query set {name}.")
    return JsonResponse({"next": f"{reverse('start-evaluation')}?data={catalog.pk}:{saved.pk}"})


@action("That query set has already been deleted.", "benchmarks")
def delete_queries(request: HttpRequest, pk: int) -> HttpResponse:
    query_lists.delete(get_object_or_404(QueryList, pk=pk))
    return redirect("benchmarks")


def _data_choices() -> Iterator[tuple[str, str]]:
    for catalog in Catalog.objects.all():
        for one in query_lists.with_answers().filter(catalog=catalog):
            yield f"{catalog.pk}:{one.pk}", f"{catalog.name}: {one.name}"
        yield str(catalog.pk), f"{catalog.name}: hold some of its own pictures out"


def _verification(methods: Sequence[str], verify: bool | None) -> dict[str, bool]:
    """It is ignored if none of the methods verifies."""
    applies = verify is not None and any("verify" in evaluating.fields(name) for name in methods)
    return {"verify": bool(verify)} if applies else {}
