"""Counts searches. They are written now and then, so that no search waits for the database."""

import math
import re
import threading
import time
from collections import Counter
from datetime import date, timedelta
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from mvweb.models import Catalog, MissedWords, SearchCount
from mvweb.services.query.question import Question
from mvweb.services.query.result_rows import Found, FoundAll

COUNTS_KEPT_FOR = timedelta(days=400)
WORDS_KEPT_FOR = timedelta(days=90)
MAX_WORDS_A_DAY = 1000
MAX_WORDS_LENGTH = 100
# Times are counted in steps that lie this factor apart.
STEP = 2**0.25
# People type e-mail addresses and links into any box.
ADDRESS = re.compile("@|://")


class _Search(NamedTuple):
    catalog_id: int
    day: date
    caller: str
    outcome: str
    milliseconds: int


class _Miss(NamedTuple):
    catalog_id: int
    day: date
    text: str


_guard = threading.Lock()
_waiting = Counter[_Search | _Miss]()


def count(question: Question, reply: Found | FoundAll, caller: str, started: float) -> None:
    """`started` is a `time.perf_counter()`."""
    outcome, today = _outcome(question, reply), timezone.localdate()
    milliseconds = max(1, 1000 * (time.perf_counter() - started))
    step = round(STEP ** math.ceil(math.log(milliseconds, STEP)))
    text = " ".join(question.text.replace("\0", "").casefold().split())[:MAX_WORDS_LENGTH]
    with _guard:
        _waiting[_Search(question.catalog.pk, today, caller, outcome, step)] += 1
        if outcome == "missed" and not ADDRESS.search(text):
            _waiting[_Miss(question.catalog.pk, today, text)] += 1


def write() -> None:
    with _guard:
        counts = _waiting.copy()
        _waiting.clear()
    if not counts:
        return
    with transaction.atomic():
        catalogs = set(Catalog.with_deleted.values_list("pk", flat=True))
        for key, amount in counts.items():
            if key.catalog_id in catalogs:
                _add(key, amount)
        SearchCount.objects.filter(day__lt=timezone.localdate() - COUNTS_KEPT_FOR).delete()


def expire_words() -> None:
    old = MissedWords.objects.filter(day__lt=timezone.localdate() - WORDS_KEPT_FOR)
    if old.exists():
        old.delete()


def _outcome(question: Question, reply: Found | FoundAll) -> str:
    if isinstance(reply, FoundAll):
        return "all"
    if question.text:
        return "missed" if reply.answer.doubt == "words" else "words"
    return "similar" if question.like is not None else reply.answer.verdict or "ranked"


def _add(key: _Search | _Miss, amount: int) -> None:
    rows: Any = MissedWords.objects if isinstance(key, _Miss) else SearchCount.objects
    if rows.filter(**key._asdict()).update(count=F("count") + amount):
        return
    same_day = rows.filter(catalog_id=key.catalog_id, day=key.day)
    if isinstance(key, _Search) or same_day.count() < MAX_WORDS_A_DAY:
        row, _ = rows.get_or_create(**key._asdict())  # Another server may be adding it too.
        rows.filter(pk=row.pk).update(count=F("count") + amount)
