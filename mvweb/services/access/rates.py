"""How often a publishable token may be used. Each web process counts for itself, in memory."""

import ipaddress
import threading
import time
from collections import deque

from cachetools import TTLCache
from django.conf import settings

from mvweb.models import ApiToken
from mvweb.services.errors import TooManyError

WINDOW_SECONDS = 60
MOST_VISITORS = 100_000

_guard = threading.Lock()
# The times of the recent searches, by token and visitor. The token's own have no visitor.
_recent: TTLCache[tuple[str, str], deque[float]] = TTLCache(MOST_VISITORS, WINDOW_SECONDS)


def admit(token: ApiToken, address: str) -> None:
    """A refused search counts against neither limit, so one visitor cannot use up the shop's."""
    limits = {
        (token.digest, _visitor(address)): settings.MVWEB.visitor_searches,
        (token.digest, ""): settings.MVWEB.storefront_searches,
    }
    with _guard:
        now = time.monotonic()
        times = {key: _recent.get(key) or deque(maxlen=limit) for key, limit in limits.items()}
        if any(len(own) == own.maxlen and now - own[0] < WINDOW_SECONDS for own in times.values()):
            raise TooManyError("There have been too many searches. Try again in a minute.")
        for key, own in times.items():
            own.append(now)
            _recent[key] = own


def _visitor(address: str) -> str:
    """With IPv6, one household has a whole /64."""
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return "unknown"
    if isinstance(parsed, ipaddress.IPv6Address):
        return str(parsed.ipv4_mapped or ipaddress.ip_network((parsed, 64), strict=False))
    return address
