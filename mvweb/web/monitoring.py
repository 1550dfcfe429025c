"""Health, readiness, metrics, and the id that ties a request to its log lines."""

import logging
import re
import time
import uuid
from collections.abc import Callable

import prometheus_client as prometheus
from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.db.models import Count
from django.http import HttpRequest, HttpResponse, JsonResponse

from mvweb.models import Catalog, Job
from mvweb.services import jobs
from mvweb.services.access import tokens
from mvweb.services.imports import feeds
from mvweb.services.indexes import index_files
from mvweb.tracing import traced

REQUESTS = prometheus.Histogram("mvweb_request_seconds", "Time to answer", ["route", "status"])
JOBS = prometheus.Gauge("mvweb_jobs", "Jobs in each state", ["state"])
VIEWS = prometheus.Gauge("mvweb_views", "Pictures in each catalogue", ["catalog"])
FEED_FAILED = prometheus.Gauge("mvweb_feed_failed", "1 if its last sync failed", ["catalog"])
FEED_SYNCED = prometheus.Gauge(
    "mvweb_feed_synced_seconds", "Unix time of its last sync", ["catalog"]
)
PARTS: dict[str, Callable[[], object]] = {
    "database": lambda: Catalog.objects.exists(),
    "files": lambda: default_storage.exists("ready"),
    "broker": jobs.prepare_broker,
    "milvus": lambda: index_files.milvus().collection_names(),
}

type Handler = Callable[[HttpRequest], HttpResponse]

logger = logging.getLogger(__name__)


def observed(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        given, start = request.headers.get("X-Request-ID", ""), time.perf_counter()
        name = given if re.fullmatch(r"[\w-]{1,64}", given, re.ASCII) else uuid.uuid4().hex[:16]
        with traced(f"request={name}"):
            response = respond(request)
            # The route, since a path can hold the link that creates the first account.
            route = request.resolver_match.route if request.resolver_match else "other"
            seconds = time.perf_counter() - start
            logger.info("%s /%s %d %.3fs", request.method, route, response.status_code, seconds)
        REQUESTS.labels(route, response.status_code).observe(seconds)
        response.headers["X-Request-ID"] = name
        return response

    return middleware


@login_not_required
def health(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"alive": True})


@login_not_required
def ready(request: HttpRequest) -> HttpResponse:
    answers = dict.fromkeys(PARTS, True)
    for name, check in PARTS.items():
        try:
            check()
        except Exception as error:  # Each client has errors of its own.
            logger.warning("Not ready, because of the %s: %s", name, error)
            answers[name] = False
    return JsonResponse(answers, status=200 if all(answers.values()) else 503)


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    token = tokens.find(request.headers.get("Authorization", "").removeprefix("Bearer "))
    if token is None:
        return JsonResponse({"detail": "Unauthorized"}, status=401)
    if token.catalog:
        return JsonResponse({"detail": "This needs a token for all catalogues"}, status=403)
    counts = dict(Job.objects.order_by().values_list("state").annotate(Count("pk")))
    for state in Job.State.values:
        JOBS.labels(state).set(counts.get(state, 0))
    for gauge in (VIEWS, FEED_FAILED, FEED_SYNCED):
        gauge.clear()
    failing = set(feeds.failing().values_list("pk", flat=True))
    for feed in feeds.living():
        FEED_FAILED.labels(feed.catalog.name).set(feed.pk in failing)
        FEED_SYNCED.labels(feed.catalog.name).set(feed.synced.timestamp())
    for name, count in Catalog.objects.values_list("name", "view_count"):
        VIEWS.labels(name).set(count)
    return HttpResponse(prometheus.generate_latest(), prometheus.CONTENT_TYPE_LATEST)
