from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html

from evaluation import labels, style
from mvweb.services.catalog.offers import offer_of
from mvweb.services.imports import feeds
from search.sources.markup import readable

register = template.Library()


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


register.simple_tag(feeds.failing, name="failing_feeds")


@register.filter
def picture_url(picture: str | None, size: str = "small") -> str:
    return reverse("picture", args=[picture, size]) if picture else static("mvweb/no-picture.svg")


@register.filter
def pairs(attributes: dict[str, str]) -> list[tuple[str, str]]:
    """In a template, an attribute named `items` would hide the dictionary's method."""
    return list(attributes.items())


@register.filter
def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@register.filter
def percent(rate: float | None) -> str:
    return "" if rate is None else f"{100 * rate:.1f}"


register.filter("offer", offer_of)
register.filter(readable)
register.filter(labels.method_title)
register.filter(style.fusion_title)
