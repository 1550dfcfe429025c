from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Feed
from mvweb.services import jobs
from mvweb.services.imports import feeds, uploads
from mvweb.web.forms import FeedForm
from mvweb.web.shortcuts import action


def page(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    context = {
        "catalog": catalog,
        "feed": feeds.living().filter(catalog=catalog).first(),
        "schedules": Feed.Hours.choices,
        "last_job": catalog.jobs.filter(kind="feed").defer("result", "log").first(),
    }
    return render(request, "catalogs/feed.html", context)


@action("That catalogue no longer follows a feed.", "catalogs")
def change(request: HttpRequest, pk: int) -> HttpResponse:
    feed, form = get_object_or_404(feeds.living(), pk=pk), FeedForm.read(request.POST)
    name = feed.catalog.name
    if form["choice"] == "stop":
        feed.delete()
        messages.success(request, "Stopped syncing. The products stay as they are.")
        return redirect(feed.catalog)
    feeds.reschedule(feed, form["hours"])
    if form["choice"] == "sync":
        return redirect(feeds.queue_sync(feed))
    if form["choice"] == "preview":
        return redirect(jobs.send(uploads.create_feed_preview(name, feed.url, True, feed.hours)))
    messages.success(request, "Saved the schedule.")
    return redirect("feed", name)
