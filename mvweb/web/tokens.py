from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from mvweb.models import ApiToken
from mvweb.services.access import tokens
from mvweb.web.shortcuts import showing_mistakes


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    created = None
    if request.method == "POST":
        with showing_mistakes(request):
            created = tokens.create(
                request.POST.get("name", ""), request.POST.get("role") == "editor"
            )
    context = {"tokens": ApiToken.objects.all(), "created": created}
    return render(request, "tokens/page.html", context)


@require_POST
def revoke(request: HttpRequest) -> HttpResponse:
    with showing_mistakes(request):
        tokens.revoke(request.POST.get("name", ""))
        messages.success(request, "The token no longer works.")
    return redirect("tokens")
