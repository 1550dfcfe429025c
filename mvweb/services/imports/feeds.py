"""A table at a URL as a source, and the schedule on which a catalogue is synced with it."""

import posixpath
from datetime import timedelta
from urllib.parse import urlsplit

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone

from mvweb.models import Catalog, Feed, Job
from mvweb.models.job import ACTIVE
from mvweb.services import jobs
from mvweb.services.imports import remembered, staging
from mvweb.services.imports.importing import Import
from search.errors import InputError
from search.sources.catalog import read_download
from search.sources.choices import Choices
from search.sources.listing import Listing
from search.sources.products.locating import is_url

MAX_URL = 2000


def label_of(url: str) -> str:
    """Its host and its file's name. The rest often holds a secret."""
    try:
        parts = urlsplit(url)
        if is_url(url) and parts.hostname and len(url) <= MAX_URL:
            return posixpath.join(parts.hostname, posixpath.basename(parts.path)).rstrip("/")
    except ValueError:
        pass
    raise InputError(f"A feed needs an http or https address of up to {MAX_URL:,} characters")


def download(url: str) -> bytes:
    return staging.downloader().fetch_feed(url, label_of(url))


def read(url: str, choices: Choices) -> Listing:
    return read_download(download(url), label_of(url), url, choices)


def sync_of(catalog: Catalog) -> Import:
    feed = Feed.objects.filter(catalog=catalog).first()
    if feed is None:
        raise InputError("The catalogue is no longer synced with a feed")
    listing = read(feed.url, remembered.choices_of(catalog))
    return Import(catalog, listing, label_of(feed.url), is_sync=True)


def follow(catalog: Catalog, url: str, hours: int) -> None:
    """The catalogue has just been synced with this URL. Call it in that sync's transaction."""
    now = timezone.now()
    fields = {"url": url, "hours": hours, "synced": now, "due": now + timedelta(hours=hours)}
    Feed.objects.update_or_create(fields, catalog=catalog)


def note_sync(job: Job) -> None:
    Feed.objects.filter(catalog=job.catalog).update(synced=timezone.now())
    # An hourly feed would crowd every other job off the page.
    job.catalog.jobs.filter(kind="feed", state=Job.State.DONE).delete()


def reschedule(feed: Feed, hours: int) -> None:
    feed.due, feed.hours = feed.due + timedelta(hours=hours - feed.hours), hours
    Feed.objects.filter(pk=feed.pk).update(hours=feed.hours, due=feed.due)


def queue_sync(feed: Feed) -> Job:
    """One that is already waiting or running serves."""
    with transaction.atomic():
        due = timezone.now() + timedelta(hours=feed.hours)
        Feed.objects.filter(pk=feed.pk).update(due=due)  # It also makes a second caller wait.
        title = f"Sync {feed.catalog.name} with {label_of(feed.url)}"
        active = feed.catalog.jobs.filter(kind="feed", state__in=ACTIVE).first()
        return active or jobs.send(jobs.create("feed", title, feed.catalog))


def queue_due() -> None:
    for feed in living().filter(due__lte=timezone.now()):
        queue_sync(feed)


def living() -> QuerySet[Feed]:
    """Each with `failure`: why its last try failed, if it has not been synced since."""
    failed = Job.objects.filter(
        catalog=OuterRef("catalog"),
        kind="feed",
        state=Job.State.FAILED,
        ended__gt=OuterRef("synced"),
    )
    feeds = Feed.objects.filter(catalog__deleted=None).select_related("catalog")
    return feeds.annotate(failure=Subquery(failed.values("error")[:1]))


def failing() -> QuerySet[Feed]:
    return living().filter(failure__isnull=False)  # type: ignore[misc]
