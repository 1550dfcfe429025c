from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from mvweb.services.access import accounts
from mvweb.services.storage.locks import lock
from mvweb.web.middleware import page_to_return_to


class Login(LoginView):
    template_name = "accounts/login.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(no_accounts=not User.objects.exists(), **context)


@login_not_required
def set_up(request: HttpRequest, code: str) -> HttpResponse:
    with lock("first-account"):
        if not accounts.may_set_up(code):
            raise Http404
        form: UserCreationForm[User] = UserCreationForm(request.POST or None)
        if form.is_valid():
            form.instance.is_superuser = form.instance.is_staff = True
            login(request, form.save(), settings.AUTHENTICATION_BACKENDS[-1])
            return redirect("search")
    return render(request, "accounts/setup.html", {"form": form})


def page(request: HttpRequest) -> HttpResponse:
    form: UserCreationForm[User] = UserCreationForm(request.POST or None)
    form.fields["username"].widget.attrs.pop("autofocus")
    if form.is_valid():
        form.instance.is_staff = request.POST.get("role") == "editor"
        messages.success(request, f"Created the account {form.save().username}.")
        return redirect("accounts")
    context = {"form": form, "accounts": User.objects.order_by("username")}
    return render(request, "accounts/page.html", context)


@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    """Never one's own, so that an editor always remains."""
    others = User.objects.exclude(username=request.user.get_username())
    if others.filter(pk=pk).delete()[0]:
        messages.success(request, "Deleted the account.")
    elif pk != request.user.pk:
        messages.info(request, "That account has already been deleted.")
    return redirect("accounts")


def form_expired(request: HttpRequest, reason: str = "") -> HttpResponse:
    """A form whose CSRF token no longer fits, as after a session has ended."""
    if not request.user.is_authenticated:
        return redirect_to_login(page_to_return_to(request))
    error = (
        "That page was open for too long, so nothing was done. Go back, reload it and try again."
    )
    return render(request, "refused.html", {"error": error}, status=403)


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    error = f"Too many wrong passwords. Try again in {seconds // 60} minutes."
    response = render(request, "refused.html", {"error": error}, status=429)
    response.headers["Retry-After"] = str(seconds)
    return response
