"""Searches that wait for an editor, who can turn their photos into views or queries."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from mvweb.models import Catalog, Feedback, FeedbackPhoto, QueryPhoto
from mvweb.services.catalog import catalogs, edits, writing
from mvweb.services.catalog.contents import Details
from mvweb.services.errors import NotFoundError
from mvweb.services.storage import garbage, pictures
from search.images import Photo, shrink, to_jpeg
from search.parallel import on_all_cores

MAX_UNRESOLVED = 500
MAX_VISIT = 64
QUERY_SET = "Confirmed searches"
# How long a search waits for its entry in the queue, which a large import can hold up.
PATIENCE_SECONDS = 0.3

logger = logging.getLogger(__name__)

# One thread, so that a visit's searches are written in their order.
_writer = ThreadPoolExecutor(1)


class Confirmation(NamedTuple):
    row: Feedback
    # The keys of other products that the same photos had been confirmed as.
    corrected: list[str]


def copies_to_keep(photos: Sequence[Photo]) -> list[Photo]:
    """The photos as the queue stores them: reduced, and without their metadata."""
    side = pictures.SIZES["large"]
    return on_all_cores(lambda photo: Photo(photo.name, to_jpeg(shrink(photo, side), 92)), photos)


def confirm(catalog: Catalog, visit: str, copies: Sequence[Photo], key: str) -> Confirmation:
    """Queue a confirmation. It takes the place of one whose photos are all among its own."""
    catalogs.find_product(catalog, key)
    with garbage.paused():
        digests = [pictures.keep(copy) for copy in copies]
        with transaction.atomic():
            replaced = [
                row
                for row in _of_visit(catalog, visit).prefetch_related("photos")
                if not row.product_key
                or {photo.picture for photo in row.photos.all()} <= {*digests}
            ]
            row = _create(catalog, visit, digests, product_key=key)
            discard(Feedback.objects.filter(pk__in=[earlier.pk for earlier in replaced]))
    return Confirmation(row, sorted({earlier.product_key for earlier in replaced} - {"", key}))


def record_unresolved(
    catalog: Catalog, visit: str, copies: Sequence[Photo], suggestions: Sequence[str] = ()
) -> None:
    """Queue a search that found nothing, unless someone has confirmed a product in its visit."""
    with garbage.paused():
        digests = [pictures.keep(copy) for copy in copies]
        with transaction.atomic():
            forget_unresolved(catalog, visit)
            if _of_visit(catalog, visit).exists():
                pictures.free(digests)
            else:
                _create(catalog, visit, digests, suggestions=list(suggestions))
    oldest = catalog.feedback.filter(product_key="").values_list("pk", flat=True)[MAX_UNRESOLVED:]
    discard(Feedback.objects.filter(pk__in=list(oldest)))


def forget_unresolved(catalog: Catalog, visit: str) -> None:
    discard(_of_visit(catalog, visit).filter(product_key=""))


def without_waiting(write: Callable[[], None]) -> None:
    """Do a search's write to the queue, and let it finish by itself if the database is busy."""

    def run() -> None:
        try:
            write()
        except Exception:
            logger.exception("Updating the feedback queue failed")
        finally:
            connection.close()

    wait([_writer.submit(run)], PATIENCE_SECONDS)


def turn_into_views(row: Feedback, key: str) -> None:
    with writing.alone(row.catalog), transaction.atomic():
        edits.add_confirmed_photos(row.catalog, key, _take(row), _file_name(row))


def turn_into_product(row: Feedback, name: str) -> str:
    """Gives the new product's key."""
    with writing.alone(row.catalog), transaction.atomic():
        key = edits.next_free_key(row.catalog)
        edits.add_confirmed_photos(
            row.catalog, key, _take(row), _file_name(row), Details(name, "", {})
        )
    return key


@transaction.atomic
def turn_into_query(row: Feedback, key: str) -> None:
    category = catalogs.find_product(row.catalog, key).category
    query_list, _ = row.catalog.query_lists.get_or_create(name=QUERY_SET)
    answer = {"query": f"search {row.pk}", "product": key, "category": category}
    QueryPhoto.objects.bulk_create(
        QueryPhoto(query_list=query_list, picture=digest, **answer) for digest in _take(row)
    )


def discard(rows: QuerySet[Feedback]) -> None:
    if rows.exists():
        with transaction.atomic():
            photos = FeedbackPhoto.objects.filter(feedback__in=rows)
            pictures.free(photos.values_list("picture", flat=True))
            rows.delete()


def expire() -> None:
    oldest = timezone.now() - timedelta(days=settings.MVWEB.keep_photos_days)
    discard(Feedback.objects.filter(created__lt=oldest))


def _of_visit(catalog: Catalog, visit: str) -> QuerySet[Feedback]:
    return catalog.feedback.filter(visit=visit[:MAX_VISIT]).exclude(visit="")


def _create(catalog: Catalog, visit: str, digests: Sequence[str], **fields: object) -> Feedback:
    row = catalog.feedback.create(visit=visit[:MAX_VISIT], **fields)
    FeedbackPhoto.objects.bulk_create(
        FeedbackPhoto(feedback=row, picture=digest) for digest in dict.fromkeys(digests)
    )
    return row


def _file_name(row: Feedback) -> str:
    return f"confirmed {row.created:%Y-%m-%d}.jpg"


def _take(row: Feedback) -> list[str]:
    """Remove the search from the queue, and give its photos. Of two editors, one gets them."""
    digests = list(row.photos.values_list("picture", flat=True))
    if not Feedback.objects.filter(pk=row.pk).delete()[0]:
        raise NotFoundError("This search has already been dealt with")
    return digests
