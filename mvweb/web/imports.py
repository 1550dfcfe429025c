from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Job
from mvweb.services import jobs
from mvweb.services.imports import uploads
from mvweb.web.forms import ImportForm, PreviewForm
from mvweb.web.packing import Packer, packing_uploads
from mvweb.web.shortcuts import action
from search.errors import InputError
from search.sources.files import Archive


@packing_uploads
def page(request: HttpRequest, packer: Packer) -> HttpResponse:
    if request.method != "POST":
        context = {"catalogs": Catalog.objects.all(), "max_mb": settings.MVWEB.max_upload_mb}
        return render(request, "catalogs/import.html", context)
    try:
        form = ImportForm.read(request.POST)
        label, archive = packer.archive()
        Archive(archive, label)  # A broken zip is refused at once.
        job = uploads.create_preview(form["catalog"], archive, label, form["sync"])
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    return JsonResponse({"next": jobs.send(job).get_absolute_url()})


@action("That preview has already been discarded.", "import")
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    """What to do after a preview."""
    job, form = get_object_or_404(Job, pk=pk), PreviewForm.read(request.POST)
    choice = form["choice"]
    if choice == "discard":
        if uploads.discard_preview(job):
            messages.success(request, "Discarded the preview. Nothing was imported.")
            return redirect("import")
        is_done = False
    elif job.kind != "preview":
        is_done = False
    elif choice:
        is_done = uploads.regroup(job, choice)
    else:
        # A page that was left open may show an earlier preview than the job has now.
        is_done = form["seen"] in {None, job.ended} and uploads.accept(job)
    if not is_done:
        is_preview = get_object_or_404(Job, pk=pk).kind == "preview"
        stale = "The preview has changed. Look at it again."
        messages.info(request, stale if is_preview else "This import has already been started.")
    return redirect(job)
