"""Stored query sets."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from evaluation.queries import Query
from mvweb.models import Catalog, QueryList, QueryPhoto
from mvweb.services.storage import garbage, pictures
from search.corpus import Name
from search.errors import InputError
from search.evidence.names import wording
from search.parallel import on_all_cores
from search.sources.files import File
from search.sources.queries import ListedQuery

SAMPLES_SHOWN = 5
WORDS_SHOWN = 3
# The sample set with this name shows several products at once, and has no right answers.
FOR_FIND_ALL = "Samples for Find all"


def save(
    catalog: Catalog, name: str, queries: Sequence[ListedQuery], is_sample: bool = False
) -> QueryList:
    """Store a query set, whole or not at all, in place of any that has this name."""
    unused: list[str] = []

    def keep(photo: tuple[str, File]) -> str:
        try:
            unused.append(picture := pictures.keep(photo[1].read()))
        except InputError as error:
            raise InputError(f"{photo[0]}: {error}") from error
        return picture

    listed = [(query, photo) for query in queries for photo in query.photos]
    try:
        with garbage.paused():
            digests = on_all_cores(keep, [photo for _, photo in listed])
            with transaction.atomic():
                saved, _ = catalog.query_lists.update_or_create(
                    name=name, defaults={"is_sample": is_sample}
                )
                unused += saved.photos.values_list("picture", flat=True)
                saved.photos.all().delete()
                QueryPhoto.objects.bulk_create(
                    QueryPhoto(
                        query_list=saved,
                        query=query.name,
                        place=query.place,
                        product=query.product,
                        category=query.category,
                        picture=picture,
                    )
                    for (query, _), picture in zip(listed, digests, strict=True)
                )
    finally:
        pictures.free(unused)
    return saved


def require_answers(catalog: Catalog, queries: Sequence[ListedQuery]) -> None:
    for column, label in (("key", "product"), ("category", "category")):
        known = set(catalog.products.values_list(column, flat=True)) - {""}
        if any(getattr(query, label) in known for query in queries):
            return
    raise InputError(
        f"No query has a right answer in {catalog.name}. Give each a product or a category "
        "that the catalogue has."
    )


def queries_of(query_list: QueryList) -> list[Query]:
    photos: dict[str, list[QueryPhoto]] = {}
    for photo in query_list.photos.all():
        photos.setdefault(photo.query, []).append(photo)
    return [
        Query(name, own[0].product, own[0].category, [one.picture for one in own], own[0].place)
        for name, own in photos.items()
    ]


def delete(query_list: QueryList) -> None:
    used = list(query_list.photos.values_list("picture", flat=True))
    query_list.delete()
    pictures.free(used)


class Samples(NamedTuple):
    """What the search page offers to try."""

    of_one: list[Query]
    of_several: list[Query]
    words: list[str]


def with_answers() -> QuerySet[QueryList]:
    """Those that can be evaluated."""
    living = QueryList.objects.filter(catalog__deleted=None)
    return living.exclude(name=FOR_FIND_ALL, is_sample=True)


def samples(catalog: Catalog) -> Samples:
    """A few queries spread over the catalogue's sample set, and their categories as words."""
    sets = {own.name: queries_of(own) for own in catalog.query_lists.filter(is_sample=True)}
    of_several = sets.pop(FOR_FIND_ALL, [])
    queries = list(chain.from_iterable(sets.values()))
    shown = queries[:: max(1, len(queries) // SAMPLES_SHOWN)][:SAMPLES_SHOWN]
    words = dict.fromkeys(wording(Name(category=query.category)).lower() for query in shown)
    return Samples(shown, of_several, [word for word in words if word][:WORDS_SHOWN])
