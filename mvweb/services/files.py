"""Small steps on Django's storage."""

import contextlib

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


def read(key: str) -> bytes:
    with default_storage.open(key) as file:
        return file.read()


def write(key: str, data: bytes) -> None:
    default_storage.save(key, ContentFile(data))


def delete_folder(folder: str, keep: frozenset[str] = frozenset()) -> None:
    """Delete all that is below a key, except the keys in `keep`."""
    with contextlib.suppress(FileNotFoundError):
        folders, names = default_storage.listdir(folder)
        for name in folders:
            delete_folder(f"{folder}/{name}", keep)
        for key in {f"{folder}/{name}" for name in names} - keep:
            default_storage.delete(key)
        if not keep:
            default_storage.delete(folder)
