from datetime import timedelta

from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from evaluation.usage_charts import Searches, percentile, usage_charts
from mvweb.models import Catalog, MissedWords, SearchCount
from mvweb.services.experiments import dashboard
from mvweb.services.query import usage

PERIODS = {"7": 7, "30": 30, "90": 90, "365": 365}
MOST_WORDS = 100


def page(request: HttpRequest) -> HttpResponse:
    usage.write()
    length, name = PERIODS.get(request.GET.get("days", ""), 30), request.GET.get("catalog", "")
    days = [timezone.localdate() - timedelta(days=back) for back in reversed(range(length))]
    catalogs = Catalog.objects.filter(name=name) if name else Catalog.objects.all()
    counts = SearchCount.objects.filter(catalog__in=catalogs, day__gte=days[0])
    fields = ("day", "catalog__name", "caller", "outcome", "milliseconds", "count")
    rows = [Searches(*row) for row in counts.values_list(*fields)]
    missed = MissedWords.objects.filter(catalog__in=catalogs, day__gte=days[0])
    context = {
        "catalogs": Catalog.objects.all(),
        "periods": PERIODS.values(),
        "days": length,
        "total": sum(row.number for row in rows),
        "fruitless": sum(row.number for row in rows if row.outcome in {"none", "missed"}),
        "median": percentile(rows, 0.5),
        "charts": dashboard.as_json(usage_charts(rows, days)) if rows else [],
        "missed": missed.values("catalog__name", "text")
        .annotate(times=Sum("count"))
        .order_by("-times", "text")[:MOST_WORDS],
    }
    return render(request, "catalogs/usage.html", context)
