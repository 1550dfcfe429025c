"""Stored pictures. Each has a folder, named by its digest, that also holds what comes from it."""

import contextlib
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import safetensors.numpy
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from safetensors import SafetensorError

from mvweb.models import Catalog, EvaluatedPicture, FeedbackPhoto, QueryPhoto, View
from mvweb.services.errors import NotFoundError
from mvweb.services.storage import files, garbage
from search.arrays import Arrays
from search.features import Extractor, PictureStore, RecentFeatures
from search.images import Photo, shrink, to_jpeg
from search.records import Record

SIZES = {"small": 400, "large": 1280}


def keep(photo: Photo) -> str:
    """Store a photo, which must decode, and return its digest. See `garbage.paused`."""
    if not STORE.has(photo.digest):
        files.write(_key(photo.digest, "small.jpg"), to_jpeg(shrink(photo, SIZES["small"])))
        files.write(_key(photo.digest, "original"), photo.data)
    return photo.digest


def free(pictures: Iterable[str], after: timedelta = timedelta()) -> None:
    """Delete those of these pictures that nothing refers to, now or after a while."""
    garbage.discard(map(folder, pictures), after)


def served(picture: str, size: str, is_editor: bool, catalog: Catalog | None = None) -> bytes:
    """A picture that is in use where this role can see it. Having a file is not enough."""
    catalogs = Catalog.objects.filter(pk=catalog.pk) if catalog else Catalog.objects.all()
    queries = QueryPhoto.objects.filter(query_list__catalog__in=catalogs)
    users: list[QuerySet[Any]] = [
        View.objects.filter(product__catalog=catalog) if catalog else View.objects.all(),
        queries.filter(query_list__is_sample=True),
    ]
    if is_editor:
        users += [
            queries,
            FeedbackPhoto.objects.filter(feedback__catalog__in=catalogs),
            EvaluatedPicture.objects.filter(evaluation__catalog__in=catalogs),
        ]
    if not any(rows.filter(picture=picture).exists() for rows in users):
        raise NotFoundError("No such picture")
    return rendition(picture, size)


def rendition(picture: str, size: str) -> bytes:
    """An upright JPEG without metadata. Originals, which may hold a location, are never served."""
    key = _key(picture, f"{size}.jpg")
    if not STORE.has(picture):
        raise NotFoundError("No such picture")
    if not default_storage.exists(key):
        files.write(key, to_jpeg(shrink(STORE.photo(picture), SIZES[size])))
    return files.read(key)


class StoredPictures(PictureStore):
    def has(self, picture: str) -> bool:
        return default_storage.exists(_key(picture, "original"))

    def photo(self, picture: str) -> Photo:
        return Photo(picture, files.read(_key(picture, "original")))

    def missing(self, extractor: Extractor[Record], pictures: Iterable[str]) -> list[str]:
        """The distinct pictures whose features are not cached."""
        return [
            picture
            for picture in dict.fromkeys(pictures)
            if not default_storage.exists(_cache_key(picture, extractor.key))
        ]

    def recall(self, picture: str, key: str) -> Arrays | None:
        with contextlib.suppress(FileNotFoundError, SafetensorError):
            return safetensors.numpy.load(files.read(_cache_key(picture, key)))
        return None

    def remember(self, picture: str, key: str, arrays: Arrays) -> None:
        files.write(_cache_key(picture, key), safetensors.numpy.save(arrays))


STORE = StoredPictures()
# Adding an angle sends the earlier photos again, and the same rivals come up again and again.
RECENT = RecentFeatures(64 << 20)


def _cache_key(picture: str, key: str) -> str:
    return _key(picture, f"{key}.safetensors")


def _key(picture: str, name: str) -> str:
    return f"{folder(picture)}/{name}"


def folder(picture: str) -> str:
    return f"pictures/{picture[:2]}/{picture}"
