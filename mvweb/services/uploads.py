"""Uploaded archives, kept until their job has succeeded so that it can be retried."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from mvweb.models import Catalog
from mvweb.services import files
from search.sources.files import Archive


def save(catalog: Catalog, archive: IO[bytes]) -> str:
    return default_storage.save(f"{_folder(catalog)}/{uuid.uuid4().hex}.zip", File(archive))


@contextmanager
def opened(key: str, label: str) -> Iterator[Archive]:
    with default_storage.open(key) as file:
        yield Archive(file, label)


def delete_all(catalog: Catalog) -> None:
    files.delete_folder(_folder(catalog))


def _folder(catalog: Catalog) -> str:
    return f"uploads/{catalog.uid.hex}"
