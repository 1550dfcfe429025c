"""Where an index lives: arrays in the file storage, and vectors in Milvus."""

import hashlib
import logging
import tempfile
import uuid
from functools import cache
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage

from mvweb.models import ActiveIndex, Catalog
from mvweb.services.errors import NoIndexError
from mvweb.services.indexes import presets
from mvweb.services.storage import files, garbage
from mvweb.services.storage.pictures import RECENT, STORE
from search.arrays import Array, Arrays
from search.features import CachedStore
from search.pipeline.index import Index
from search.pipeline.layout import Layout, Members
from search.pipeline.method import Segment
from search.stores.base import StoreError
from search.stores.connection import Milvus
from search.stores.milvus import MilvusStore

FORMAT = 4
CONTENT = "content."
# A smaller file is read, since each one that is mapped stays open.
MAPPED_BYTES = 8 << 20

logger = logging.getLogger(__name__)

# By file and size. An index that is opened again shares them with the one that it replaces.
_in_use: WeakValueDictionary[tuple[Path, int], Array] = WeakValueDictionary()


@cache
def milvus() -> Milvus:
    configured = settings.MVWEB
    return Milvus(configured.milvus_uri or configured.home / "milvus", configured.milvus_token)


def save(row: ActiveIndex, arrays: Arrays) -> dict[str, str]:
    keys = {}
    for name, array in arrays.items():
        with tempfile.TemporaryFile(dir=settings.MVWEB.home) as file:
            np.save(file, array, allow_pickle=False)
            key = f"{_folder(row)}/{name}-{uuid.uuid4().hex[:16]}.npy"
            keys[name] = default_storage.save(key, File(file))
    return keys


def save_segment(row: ActiveIndex, segment: Segment) -> dict[str, str]:
    return save(row, segment.members.to_arrays() | segment.content.to_arrays(CONTENT))


def members(row: ActiveIndex) -> list[Members]:
    """Those of each segment, without reading what the method stores."""
    _require_current(row)
    return [
        Members.from_arrays(
            load({name: keys[name] for name in keys if not name.startswith(CONTENT)})
        )
        for keys in row.segments
    ]


def load(keys: dict[str, str]) -> Arrays:
    try:
        return {name: _array(files.local(key)) for name, key in keys.items()}
    except (FileNotFoundError, ValueError, EOFError) as error:
        for key in keys.values():
            files.forget_copy(key)
        raise NoIndexError("A file of the index is damaged") from error


def _array(file: Path) -> Array:
    size = file.stat().st_size
    if (array := _in_use.get((file, size))) is None:
        array = np.asarray(np.load(file, mmap_mode="r" if size > MAPPED_BYTES else None))
        array.flags.writeable = False
        _in_use[file, size] = array
    return array


def keys_of(row: ActiveIndex) -> list[str]:
    return [key for keys in (row.fitted, *row.segments) for key in keys.values()]


def sizes(row: ActiveIndex) -> list[int]:
    """Reading a mapped file that has been cut short would kill the process, so searches check."""
    root = files.local_root()
    try:
        return [(root / key).stat().st_size for key in keys_of(row)]
    except FileNotFoundError:
        return []


def open_index(row: ActiveIndex, live: Array | None = None, products: Array | None = None) -> Index:
    """The row's index, less the views that are not in `live`. `Layout` explains `products`."""
    segment_members, method = members(row), presets.restored(row.method, row.settings)
    if method.extractor().key != row.extractor:
        raise NoIndexError(f"{_subject(row)} was made with other weights")
    segments = [
        Segment(views, method.content_record.from_arrays(load(keys), CONTENT))
        for views, keys in zip(segment_members, row.segments, strict=True)
    ]
    return Index(
        method,
        method.fitted_record.from_arrays(load(row.fitted)),
        segments,
        Layout(segment_members, live, products),
        CachedStore(STORE, RECENT),
        vector_stores={kind: store(row, kind, count) for kind, count in row.stored_rows.items()},
    )


def store(row: ActiveIndex, kind: str, expected_rows: int = 0) -> MilvusStore:
    return MilvusStore(milvus(), f"{_prefix(row)}{row.version}_{kind}", expected_rows)


def delete_unused(row: ActiveIndex, uses_milvus: bool) -> None:
    """Older versions, and what a crashed build left. Call it under the index's lock."""
    garbage.discard(set(files.below(_folder(row))) - set(keys_of(row)))
    if uses_milvus:
        _drop_collections(_prefix(row), keep=row.version)


def clear(row: ActiveIndex) -> None:
    """Free its files. The row stays, so that its method and settings return with products."""
    empty = {"fitted": {}, "segments": [], "stored_rows": {}, "view_count": 0}
    ActiveIndex.objects.filter(pk=row.pk).update(**empty)
    row.fitted, row.segments, row.version = {}, [], ""
    delete_unused(row, uses_milvus=bool(row.stored_rows))


def delete(row: ActiveIndex) -> None:
    clear(row)
    ActiveIndex.objects.filter(pk=row.pk).delete()


def last_view(row: ActiveIndex) -> int:
    """The highest id among its views. Ids only grow, so every later view is missing from it."""
    try:
        _require_current(row)
        return max(int(load({"views": keys["views"]})["views"].max()) for keys in row.segments)
    except NoIndexError:
        return 0


def delete_all(catalog: Catalog) -> None:
    garbage.discard([f"indexes/{catalog.uid.hex}"])
    _drop_collections(f"mv{catalog.uid.hex}_")


def _require_current(row: ActiveIndex) -> None:
    if not row.segments:
        raise NoIndexError(f"{_subject(row)} is empty")
    if row.format != FORMAT:
        raise NoIndexError(f"{_subject(row)} is from another release")


def _subject(row: ActiveIndex) -> str:
    return f"The {row.method} index of {row.catalog.name}"


def _drop_collections(prefix: str, keep: str = "") -> None:
    """Nothing waits for a Milvus that is down, since nothing reads these any more."""
    try:
        for name in milvus().collection_names():
            if name.startswith(prefix) and not (keep and name.startswith(prefix + keep)):
                MilvusStore(milvus(), name).drop(is_needed=False)
    except StoreError as error:
        logger.warning("Unused collections named %s... are left in Milvus: %s", prefix, error)


def _folder(row: ActiveIndex) -> str:
    return f"indexes/{row.catalog.uid.hex}/{_tag(row)}"


def _prefix(row: ActiveIndex) -> str:
    return f"mv{row.catalog.uid.hex}_{_tag(row)}_"


def _tag(row: ActiveIndex) -> str:
    """A model's name may have characters that a collection's may not."""
    return hashlib.sha256(row.method.encode()).hexdigest()[:8]
