import threading
from secrets import token_urlsafe

from cachetools import TTLCache
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from mvweb.models import ApiToken, Catalog
from mvweb.services.access import tokens
from mvweb.services.catalog import catalogs
from mvweb.web.forms import TokenForm
from mvweb.web.shortcuts import next_page, showing_mistakes

# A double click sends the form twice, and the browser shows only the second answer.
_just_created: TTLCache[tuple[str, str], str] = TTLCache(100, ttl=10)
_creating = threading.Lock()


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    created = None
    if request.method == "POST":
        with showing_mistakes(request):
            created = _create_once(request)
    context = {
        "tokens": ApiToken.objects.select_related("catalog"),
        "catalogs": Catalog.objects.all(),
        "created": created,
        "form_id": token_urlsafe(),
    }
    return render(request, "tokens/page.html", context)


def _create_once(request: HttpRequest) -> str:
    form = TokenForm.read(request.POST)
    submission = form["form_id"], form["name"]
    catalog = catalogs.find(form["catalog"]) if form["catalog"] else None
    with _creating:
        token = _just_created.get(submission)
        if not (token and tokens.find(token)):
            token = tokens.create(form["name"], form["role"] == "editor", catalog)
            if form["form_id"]:
                _just_created[submission] = token
        return token


@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    with showing_mistakes(request):
        tokens.revoke(request.POST.get("name", ""))
        messages.success(request, "The token no longer works.")
    return redirect(next_page(request, "tokens"))
