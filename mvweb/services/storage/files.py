"""Small steps on Django's storage, which is a folder or an S3 bucket."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from mvweb.storage import AtomicFileStorage

UNUSED_COPY_SECONDS = 24 * 3600


def read(key: str) -> bytes:
    with default_storage.open(key) as file:
        return file.read()


def write(key: str, data: bytes) -> None:
    default_storage.save(key, ContentFile(data))


def below(folder: str) -> Iterator[str]:
    """The keys of all its files."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        folders, names = default_storage.listdir(folder)
        yield from (f"{folder}/{name}" for name in names)
        for name in folders:
            yield from below(f"{folder}/{name}")


def delete(key: str) -> None:
    """A file, or a folder with all that is in it."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        folders, names = default_storage.listdir(key)
        for name in folders:
            delete(f"{key}/{name}")
        for name in names:
            default_storage.delete(f"{key}/{name}")
    default_storage.delete(key)


def local_root() -> Path:
    return settings.MVWEB.home / ("copies" if settings.MVWEB.s3_bucket else "files")


def local(key: str) -> Path:
    """A path for a file that never changes. From S3, it is copied to this machine once."""
    path = local_root() / key
    if settings.MVWEB.s3_bucket and not path.exists():
        for old in local_root().rglob("*.npy"):  # Whoever has one mapped keeps it.
            with contextlib.suppress(FileNotFoundError):
                if time.time() - old.stat().st_atime > UNUSED_COPY_SECONDS:
                    old.unlink()
        with default_storage.open(key) as file:
            AtomicFileStorage(local_root()).save(key, file)
    return path


def forget_copy(key: str) -> None:
    if settings.MVWEB.s3_bucket:
        (local_root() / key).unlink(missing_ok=True)
