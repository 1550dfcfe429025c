"""The page that sets up a shop's widget, and what that widget loads without a login."""

from functools import cache
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from mvweb.models import Catalog
from mvweb.services.access import tokens
from mvweb.services.catalog import catalogs, storefront
from mvweb.services.catalog.storefront import Storefront
from mvweb.services.errors import NotFoundError
from mvweb.services.query import public_answers
from mvweb.web.forms import SitesForm, StorefrontForm
from mvweb.web.shortcuts import action, showing_mistakes
from search.sources.roles import folded

HOUR, DAY = 3600, 24 * 3600


def page(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    shop, hidden = Storefront.of(catalog), storefront.unpublished(catalog)
    shown = catalogs.views_of(catalog).exclude(product__in=hidden[:500].tolist())
    context = {
        "catalog": catalog,
        "shop": shop,
        "attributes": sorted({*storefront.attribute_names(catalog), *shop.public_attributes}),
        "keys": catalog.tokens.exclude(published_key=""),
        "unpublished": len(hidden),
        "example": shown.values_list("product__key", flat=True).first(),
        "site": "{0.scheme}://{0.netloc}".format(urlsplit(shop.address)) if shop.address else "",
    }
    return render(request, "catalogs/storefront.html", context)


@action("That catalogue has been deleted.", "catalogs")
def save(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    with showing_mistakes(request):
        form = StorefrontForm.read(request.POST)
        form["public_attributes"] = sorted(map(folded, form["public_attributes"] or ()))
        Storefront(**form).save(catalog)
        messages.success(request, "Saved.")
    return redirect("storefront", name)


@action("That catalogue has been deleted.", "catalogs")
def add_key(request: HttpRequest, name: str) -> HttpResponse:
    catalog = get_object_or_404(Catalog, name=name)
    with showing_mistakes(request):
        tokens.publish(catalog, SitesForm.read(request.POST)["sites"].replace(",", " ").split())
    return redirect("storefront", name)


@login_not_required
@require_safe
@cache_control(public=True, max_age=HOUR)
def widget(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_widget_script(), "text/javascript; charset=utf-8")


@login_not_required
@require_safe
@cache_control(public=True, max_age=DAY)
def thumbnail(request: HttpRequest, name: str) -> HttpResponse:
    try:
        return HttpResponse(public_answers.thumbnail(name), "image/jpeg")
    except NotFoundError:
        raise Http404 from None


@cache
def _widget_script() -> bytes:
    return (settings.PACKAGE / "static" / "mvweb" / "widget.js").read_bytes()
