from typing import Any

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from mvweb.services import accounts
from mvweb.services.locks import lock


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
            login(request, form.save())
            return redirect("search")
    return render(request, "accounts/setup.html", {"form": form})
