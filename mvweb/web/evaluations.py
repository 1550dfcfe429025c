"""An evaluation's results: charts, failures, one query across methods, and comparisons."""

import io
from typing import Any

from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from evaluation.runs import headline
from mvweb.models import Evaluation, StoredRun
from mvweb.services.catalog import catalogs
from mvweb.services.experiments import dashboard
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
    get_object_or_404(Evaluation, pk=pk).job.delete()
    return redirect("benchmarks")


def failures(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(StoredRun, pk=pk)
    outcomes, queries = dashboard.run_of(row).outcomes, dashboard.queries_of(row.evaluation)
    wrong = [at for at, rank in enumerate(outcomes.rank) if rank > 1]
    page = Paginator(wrong, 24).get_page(request.GET.get("page"))
    pairs = {at: (queries[at].product, outcomes.returned[at][0]) for at in page}
    products = catalogs.covers(
        row.evaluation.catalog, (key for one in pairs.values() for key in one)
    )
    cases = [
        {
            "number": at,
            "query": queries[at],
            "rank": outcomes.rank[at],
            "right": products.get(right),
            "returned": _shown(products, [returned])[0],
        }
        for at, (right, returned) in pairs.items()
    ]
    return render(request, "benchmarks/failures.html", {"run": row, "page": page, "cases": cases})


def query(request: HttpRequest, pk: int, number: int) -> HttpResponse:
    evaluation = get_object_or_404(Evaluation, pk=pk)
    if number >= len(evaluation.queries):
        raise Http404
    asked, runs = dashboard.queries_of(evaluation)[number], headline(dashboard.runs_of(evaluation))
    keys = [key for run in runs for key in run.outcomes.returned[number]]
    products = catalogs.covers(evaluation.catalog, keys)
    rows = [
        (run.summary, run.outcomes.rank[number], _shown(products, run.outcomes.returned[number]))
        for run in runs
    ]
    context = {"evaluation": evaluation, "query": asked, "rows": rows}
    return render(request, "benchmarks/query.html", context)


def compare(request: HttpRequest) -> HttpResponse:
    runs = StoredRun.objects.select_related("evaluation__catalog")
    choices = runs.defer("outcomes", "settings", "summary", "evaluation__queries")
    context: dict[str, Any] = {"choices": choices.order_by("-evaluation", "pk")[:1000]}
    picked = [request.GET.get(side, "") for side in "ab"]
    context["sides"] = list(zip("ab", picked, strict=True))
    if all(one.isdecimal() for one in picked):
        left, right = (get_object_or_404(runs, pk=one) for one in picked)
        context["runs"] = ours, theirs = dashboard.run_of(left), dashboard.run_of(right)
        with showing_mistakes(request):
            context["differences"] = dashboard.differences(left, right)
            ranks = zip(
                left.evaluation.queries, ours.outcomes.rank, theirs.outcomes.rank, strict=True
            )
            context["evaluation"] = left.evaluation
            context["changed"] = [
                (at, asked[0], first, second)
                for at, (asked, first, second) in enumerate(ranks)
                if (first == 1) != (second == 1)
            ]
    return render(request, "benchmarks/compare.html", context)


def _shown(products: dict[str, Any], keys: list[str]) -> list[Any]:
    """A product that has been removed since is shown by its key."""
    return [products.get(key, {"key": key, "title": key}) for key in keys]
