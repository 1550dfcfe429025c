from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from mvweb.models import Catalog, Job
from mvweb.services import jobs
from mvweb.services.catalog import catalogs
from mvweb.services.imports import uploads
from mvweb.web.packing import Packer, packing_uploads
from search.errors import InputError
from search.sources.files import Archive


@packing_uploads
def page(request: HttpRequest, packer: Packer) -> HttpResponse:
    if request.method != "POST":
        context = {"catalogs": Catalog.objects.all(), "max_mb": settings.MVWEB.max_upload_mb}
        return render(request, "catalogs/import.html", context)
    try:
        with catalogs.receiving(request.POST.get("catalog", "")) as catalog:
            label, archive = packer.archive()
            Archive(archive, label)  # A broken zip is refused at once.
            job = uploads.create_preview(catalog, archive, label, "sync" in request.POST)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    return JsonResponse({"next": jobs.send(job).get_absolute_url()})


@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    """What to do after a preview."""
    preview, choice = get_object_or_404(Job, pk=pk, kind="preview"), request.POST.get("choice")
    if choice == "discard":
        uploads.discard_preview(preview)
        return redirect("import")
    if preview.state != Job.State.DONE:
        return redirect(preview)
    grouping = choice if choice in {"suffix", "file"} else None
    return redirect(jobs.send(uploads.follow_preview(preview, grouping)))
