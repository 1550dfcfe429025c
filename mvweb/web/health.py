from itertools import groupby

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from mvweb.models import Catalog, Job
from mvweb.services.catalog import edits, health, revisions
from mvweb.services.catalog.health import Finding
from mvweb.web.forms import FindingForm
from mvweb.web.shortcuts import action, showing_mistakes, tell_edit
from search.errors import InputError

# Of each kind. More appear as these are dealt with.
SHOWN = 30


def page(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    if request.method == "POST":
        with showing_mistakes(request):
            health.start(catalog)
        return redirect("health", name)
    checks = catalog.jobs.filter(kind="health")
    done = checks.filter(state=Job.State.DONE).first()
    kinds = groupby(health.standing(done) if done else [], lambda one: one.finding.kind)
    context = {
        "catalog": catalog,
        "job": checks.defer("result").first(),
        "done": done,
        "kinds": [(kind, list(findings)[:SHOWN]) for kind, findings in kinds],
    }
    return render(request, "catalogs/health.html", context)


@action("That catalogue has been deleted.", "catalogs")
def mend(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    with showing_mistakes(request):
        form = FindingForm.read(request.POST)
        keys, picture = form["product"] or [], form["picture"]
        if form["keep"]:
            outcome = revisions.merge(catalog, keys, form["keep"])
            tell_edit(request, catalog, outcome, f"Merged them into {form['keep']}.")
        elif form["choice"] == "move" and len(keys) == 2:
            outcome = revisions.move_picture(catalog, keys[0], picture, keys[1])
            tell_edit(request, catalog, outcome, f"Moved the picture to {keys[1]}.")
        elif form["choice"] == "remove":
            if not (holders := health.holders_of(catalog, picture)):
                raise InputError("That picture has already been removed.")
            outcome = edits.remove_picture(catalog, holders, picture)
            tell_edit(
                request, catalog, outcome, f"Removed the picture from {edits.named(holders)}."
            )
        else:
            health.dismiss(catalog, Finding(form["kind"], keys, picture).name)
            messages.success(request, "It will not be shown again.")
    return redirect("health", name)
