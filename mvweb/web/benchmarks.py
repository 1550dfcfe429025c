"""Starting evaluations, and the query sets that they use."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Evaluation, Job, QueryList, SpeedReport
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.experiments import evaluating, query_lists
from mvweb.services.indexes import presets
from mvweb.web.packing import Packer, packing_uploads
from mvweb.web.shortcuts import action, page_of, showing_mistakes
from search.errors import InputError
from search.sources.files import Archive
from search.sources.queries import find_queries


def overview(request: HttpRequest) -> HttpResponse:
    evaluations = Evaluation.objects.select_related("catalog", "job").defer("queries", "job__log")
    query_sets = QueryList.objects.filter(catalog__deleted=None)
    context = {
        "page": page_of(request, evaluations, 20),
        "active_jobs": Job.objects.filter(kind="evaluate", state__in=ACTIVE),
        "query_lists": query_sets.select_related("catalog").annotate(size=Count("photos")),
        "speed": SpeedReport.objects.first(),
    }
    return render(request, "benchmarks/overview.html", context)


def start(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        form = request.POST
        with showing_mistakes(request):
            catalog_id, _, list_id = form.get("data", "").partition(":")
            if not f"{catalog_id}{list_id}{form.get('seed', '0')}".isdecimal() or not catalog_id:
                raise InputError("Choose a catalogue, and a seed that is a whole number")
            catalog = get_object_or_404(Catalog, pk=catalog_id)
            job = evaluating.create_job(
                catalog,
                get_object_or_404(catalog.query_lists, pk=list_id) if list_id else None,
                form.getlist("method"),
                relevance=form.get("relevance", "product"),
                settings={"verify": False} if "unverified" in form else {},
                seed=int(form.get("seed") or 0),
            )
            return redirect(jobs.send(job))
    context = {
        "catalogs": Catalog.objects.prefetch_related("query_lists"),
        "methods": presets.available(),
    }
    return render(request, "benchmarks/start.html", context)


@packing_uploads
def upload_queries(request: HttpRequest, packer: Packer) -> HttpResponse:
    if request.method != "POST":
        context = {"catalogs": Catalog.objects.all(), "max_mb": settings.MVWEB.max_upload_mb}
        return render(request, "benchmarks/upload.html", context)
    try:
        catalog, name = catalogs.find(request.POST.get("catalog", "")), request.POST.get("name", "")
        if not name.strip() or catalog.query_lists.filter(name=name).exists():
            raise InputError("Give the query set a name that this catalogue does not have yet")
        label, archive = packer.archive()
        query_lists.save(catalog, name, find_queries(Archive(archive, label)))
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    messages.success(request, f"Stored the query set {name}.")
    return JsonResponse({"next": redirect("start-evaluation").url})


@action("That query set has already been deleted.", "benchmarks")
def delete_queries(request: HttpRequest, pk: int) -> HttpResponse:
    query_lists.delete(get_object_or_404(QueryList, pk=pk))
    return redirect("benchmarks")
