"""An evaluation's results: charts, failures, one query across methods, and comparisons."""

import io
from typing import Any

from django.core.paginator import Paginator
from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from evaluation.queries import Query
from evaluation.runs import Attempt, under_fusion
from mvweb.models import Evaluation, StoredRun
from mvweb.services.experiments import comparing, dashboard, records
from mvweb.services.experiments.records import Gallery
from mvweb.web.shortcuts import action, showing_mistakes


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, pk=pk)
    context = dashboard.dashboard(evaluation) | {"exports": dashboard.EXPORTS, "linked": True}
    return render(request, "benchmarks/evaluation.html", context)


def export(request: HttpRequest, pk: int, name: str) -> FileResponse:
    if name not in dashboard.EXPORTS:
        raise Http404
    content = io.BytesIO(dashboard.EXPORTS[name](get_object_or_404(Evaluation, pk=pk)))
    return FileResponse(content, as_attachment=True, filename=f"evaluation-{pk}-{name}")


@action("That evaluation has already been deleted.", "benchmarks")
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Evaluation, pk=pk).job
    with transaction.atomic():
        records.delete(Evaluation.objects.filter(pk=pk))
        job.delete()
    return redirect("benchmarks")


def failures(request: HttpRequest, pk: int) -> HttpResponse:
    """What one run got wrong, beside what the evaluation's other methods returned first."""
    row = get_object_or_404(StoredRun, pk=pk)
    evaluation, failed = row.evaluation, dashboard.run_of(row)
    gallery, queries = Gallery(evaluation), records.queries_of(evaluation)
    others = evaluation.runs.filter(fusion=row.fusion).exclude(pk=row.pk)
    runs = [failed, *map(dashboard.run_of, others)]
    wrong = [
        (at, attempt)
        for at in range(len(queries))
        for attempt in failed.outcomes.attempts(at)
        if attempt.rank > 1
    ]
    page = Paginator(wrong, 24).get_page(request.GET.get("page"))
    cases = [
        _case(gallery, queries[at], attempt)
        | {
            "number": at,
            "right": gallery.right_answer(queries[at]),
            "firsts": [
                (run.summary.title, *_returned(gallery, queries[at], theirs)[0])
                for run in runs
                for theirs in run.outcomes.attempts(at)
                if theirs.photo == attempt.photo
            ],
        }
        for at, attempt in page
    ]
    context = {"evaluation": evaluation, "run": failed.summary, "page": page, "cases": cases}
    return render(request, "benchmarks/failures.html", context)


def query(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, pk=pk)
    if number >= len(evaluation.queries):
        raise Http404
    gallery, asked = Gallery(evaluation), records.queries_of(evaluation)[number]
    context = {
        "evaluation": evaluation,
        "query": asked,
        "photos": list(map(gallery.photo, asked.pictures)),
        "rows": [
            (run.summary, attempt, _returned(gallery, asked, attempt))
            for run in under_fusion(dashboard.runs_of(evaluation), request.GET.get("fusion", ""))
            for attempt in run.outcomes.attempts(number)
        ],
    }
    return render(request, "benchmarks/query.html", context)


def compare(request: HttpRequest) -> HttpResponse:
    runs = StoredRun.objects.select_related("evaluation__catalog").defer("evaluation__views")
    choices = runs.defer("outcomes", "settings", "evaluation__queries", "evaluation__products")
    context: dict[str, Any] = {"choices": choices.order_by("-evaluation", "pk")[:1000]}
    picked = [request.GET.get(side, "") for side in "ab"]
    context["sides"] = list(zip("ab", picked, strict=True))
    if all(one.isdecimal() for one in picked):
        left, right = (get_object_or_404(runs, pk=one) for one in picked)
        context |= {"runs": [dashboard.run_of(left), dashboard.run_of(right)], "left": left}
        with showing_mistakes(request):
            context["comparison"] = comparing.compare(left, right)
    return render(request, "benchmarks/compare.html", context)


def _case(gallery: Gallery, asked: Query, attempt: Attempt) -> dict[str, Any]:
    used = asked.pictures if attempt.photo is None else [asked.pictures[attempt.photo]]
    return {"query": asked, "rank": attempt.rank, "photos": list(map(gallery.photo, used))}


def _returned(gallery: Gallery, asked: Query, attempt: Attempt) -> list[tuple[records.Shown, bool]]:
    return [(gallery.product(key), gallery.is_right(asked, key)) for key in attempt.returned]
