"""Searches that wait for an editor, who can turn their photos into views or queries."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from mvweb.models import Catalog, Feedback, FeedbackPhoto, Product, QueryPhoto
from mvweb.services import jobs
from mvweb.services.catalog import products
from mvweb.services.catalog.products import Details, Picture
from mvweb.services.storage import garbage, pictures
from search.images import Photo, shrink, to_jpeg
from search.parallel import on_all_cores

MAX_UNRESOLVED = 500
QUERY_SET = "Confirmed searches"


def record(catalog: Catalog, visit: str, photos: Sequence[Photo], **fields: Any) -> Feedback:
    """In place of the visit's earlier one. Photos are stored without their metadata."""

    def keep(photo: Photo) -> str:
        return pictures.keep(Photo(photo.name, to_jpeg(shrink(photo, pictures.SIZES["large"]), 92)))

    with garbage.paused():
        digests = dict.fromkeys(on_all_cores(keep, photos))
        with transaction.atomic():
            row = catalog.feedback.create(visit=visit[:64], **fields)
            FeedbackPhoto.objects.bulk_create(
                FeedbackPhoto(feedback=row, picture=d) for d in digests
            )
    forget(catalog, visit, keep=row)
    unresolved = catalog.feedback.filter(product=None)
    discard(
        unresolved.filter(pk__in=list(unresolved.values_list("pk", flat=True)[MAX_UNRESOLVED:]))
    )
    return row


def forget(catalog: Catalog, visit: str, keep: Feedback | None = None) -> None:
    if visit:
        discard(catalog.feedback.filter(visit=visit[:64]).exclude(pk=keep.pk if keep else 0))


@transaction.atomic
def turn_into_views(row: Feedback, product: Product) -> None:
    digests = list(row.photos.values_list("picture", flat=True))
    name = f"confirmed {row.created:%Y-%m-%d}.jpg"
    added = [Picture(product.key, digest, name) for digest in digests]
    products.record(row.catalog, added, {product.key: Details.of(product)})
    product.views.filter(picture__in=digests).update(is_confirmed=True)
    row.delete()
    jobs.send_index_update(row.catalog)


@transaction.atomic
def turn_into_query(row: Feedback, product: Product) -> None:
    query_list, _ = row.catalog.query_lists.get_or_create(name=QUERY_SET)
    answer = {"query": f"search {row.pk}", "product": product.key, "category": product.category}
    QueryPhoto.objects.bulk_create(
        QueryPhoto(query_list=query_list, picture=one.picture, **answer) for one in row.photos.all()
    )
    row.delete()


def discard(rows: QuerySet[Feedback]) -> None:
    if rows.exists():
        with transaction.atomic():
            photos = FeedbackPhoto.objects.filter(feedback__in=rows)
            pictures.free(photos.values_list("picture", flat=True))
            rows.delete()


def expire() -> None:
    oldest = timezone.now() - timedelta(days=settings.MVWEB.keep_photos_days)
    discard(Feedback.objects.filter(created__lt=oldest))
