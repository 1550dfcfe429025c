"""The one-time link that creates the first account."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.core import signing
from django.urls import reverse

SALT = "first-account"
LINK_LIFETIME = timedelta(days=1)


def setup_path() -> str | None:
    return None if User.objects.exists() else reverse("setup", args=[signing.dumps(1, salt=SALT)])


def may_set_up(code: str) -> bool:
    try:
        signing.loads(code, salt=SALT, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        return False
    return not User.objects.exists()
