from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Feed, Job
from mvweb.services import jobs
from mvweb.services.imports import uploads
from mvweb.services.imports.cards import downloaded_thumbnail
from mvweb.web import import_choices
from mvweb.web.forms import ImportForm, PreviewForm
from mvweb.web.packing import Packer, packing_uploads
from mvweb.web.shortcuts import action
from search.errors import InputError
from search.sources.files import Archive


@packing_uploads
def page(request: HttpRequest, packer: Packer) -> HttpResponse:
    if request.method != "POST":
        context = {
            "catalogs": Catalog.objects.all(),
            "max_mb": settings.MVWEB.max_upload_mb,
            "schedules": Feed.Hours.choices,
        }
        return render(request, "catalogs/import.html", context)
    try:
        job = _create_preview(ImportForm.read(request.POST), packer)
    except InputError as error:
        return JsonResponse({"error": str(error)}, status=error.http_status)
    return JsonResponse({"next": jobs.send(job).get_absolute_url()})


@action("That preview has already been discarded.", "import")
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    """What to do after a preview."""
    job, form = get_object_or_404(Job, pk=pk), PreviewForm.read(request.POST)
    is_done = False
    if form["choice"] == "discard":
        if uploads.discard_preview(job):
            messages.success(request, "Discarded the preview. Nothing was imported.")
            return redirect("import")
    # A page that was left open may show an earlier preview than the job has now.
    elif job.kind == "preview" and form["seen"] in {None, job.ended}:
        try:
            choices = import_choices.answered(job, form, set(request.POST))
        except InputError as error:
            messages.error(request, str(error))
            return redirect(job)
        if form["choice"] or choices != uploads.choices_of(job):
            is_done = uploads.read_again(job, choices)
            if not form["choice"]:
                messages.info(request, "Nothing was imported yet. Check your changes first.")
        else:
            is_done = uploads.accept(job)
    if not is_done:
        is_preview = get_object_or_404(Job, pk=pk).kind == "preview"
        stale = "The preview has changed. Look at it again."
        messages.info(request, stale if is_preview else "This import has already been started.")
    return redirect(job)


def card_picture(request: HttpRequest, pk: int, card: int, picture: int) -> HttpResponse:
    """A picture that a preview knows only by its link. It is downloaded, and not stored."""
    cards = get_object_or_404(Job, pk=pk, kind="preview").params.get("cards", [])
    try:
        return HttpResponse(
            downloaded_thumbnail(cards[card]["pictures"][picture]["link"]), "image/jpeg"
        )
    except IndexError, InputError:
        raise Http404 from None


def _create_preview(form: dict[str, Any], packer: Packer) -> Job:
    if form["url"]:
        return uploads.create_feed_preview(
            form["catalog"], form["url"], form["sync"], form["hours"] or 0
        )
    label, archive = packer.archive(form["label"])
    Archive(archive, label)  # A broken zip is refused at once.
    return uploads.create_preview(form["catalog"], archive, label, form["sync"])
