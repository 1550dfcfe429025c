from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from evaluation.curves import training_curves
from mvweb.models import Job, TrainedModel
from mvweb.services import jobs
from mvweb.services.experiments import results
from mvweb.web.shortcuts import page_of


def overview(request: HttpRequest) -> HttpResponse:
    page = page_of(request, Job.objects.defer("log", "result", "params"), 30)
    context = {"page": page, "any_active": any(job.is_active for job in page)}
    return render(request, "jobs/overview.html", context)


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.select_related("catalog"), pk=pk)
    model, charts = TrainedModel.objects.filter(job=job).first(), []
    if model and model.history:
        charts = results.as_json(training_curves(model.kind, model.history, model.baseline))
    return render(request, "jobs/detail.html", {"job": job, "model": model, "charts": charts})


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    jobs.cancel(get_object_or_404(Job, pk=pk))
    return redirect("job", pk)


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    jobs.retry(get_object_or_404(Job, pk=pk))
    return redirect("job", pk)
