from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from evaluation.curves import training_curves
from mvweb.models import Change, Job, TrainedModel
from mvweb.models.job import IMPORTS
from mvweb.services import jobs
from mvweb.services.experiments import dashboard
from mvweb.services.imports import uploads
from mvweb.web import import_choices
from mvweb.web.shortcuts import action, page_of


def overview(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Job.objects.defer("log", "result", "params"), 30)
    context = {"page": page, "any_active": any(job.is_active for job in page)}
    return render(request, "jobs/overview.html", context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.select_related("catalog"), pk=pk)
    model, charts = TrainedModel.objects.filter(job=job).first(), []
    if model and model.history:
        charts = dashboard.as_json(training_curves(model.kind, model.history, model.baseline))
    context: dict[str, Any] = {
        "job": job,
        "model": model,
        "charts": charts,
        "change": Change.objects.filter(job=job).first(),
        "is_applied": job.kind in IMPORTS and bool(job.result),
    }
    if job.kind == "preview" and not job.is_active:
        context |= import_choices.context(job)
        context["page"] = page_of(request, uploads.shown_differences(job))
    return render(request, "jobs/detail.html", context)


@action("That job has been deleted.", "jobs")
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    if not jobs.cancel(job):
        job.refresh_from_db()
        too_late = "The catalogue has been changed, so this import finishes. You can undo it."
        messages.info(request, too_late if job.is_active else "This job has already ended.")
    return redirect("job", pk)


@action("That job has been deleted.", "jobs")
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    if not jobs.retry(get_object_or_404(Job, pk=pk)):
        messages.info(request, "This job has already been started again.")
    return redirect("job", pk)
