"""Features of pictures, and the stores that hold the pictures and cache their features."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from cachetools import LRUCache

from search.arrays import Arrays
from search.images import WHOLE, Edges, Photo
from search.parallel import batched
from search.records import Record

BATCH = 32


class Extractor[Features: Record](Protocol):
    """Gives features that depend on the picture alone, and so can be cached under `key`."""

    @property
    def key(self) -> str: ...

    @property
    def record(self) -> type[Features]: ...

    def extract(self, photos: Sequence[Photo]) -> Sequence[Features]: ...


@dataclass(frozen=True)
class _OfPart[Features: Record]:
    whole: Extractor[Features]
    part: Edges

    @property
    def key(self) -> str:
        return "-".join([self.whole.key, *(f"{edge:.4f}" for edge in self.part)])

    @property
    def record(self) -> type[Features]:
        return self.whole.record

    def extract(self, photos: Sequence[Photo]) -> Sequence[Features]:
        return self.whole.extract([replace(photo, part=self.part) for photo in photos])


def of_part[Features: Record](extractor: Extractor[Features], part: Edges) -> Extractor[Features]:
    """The extractor for a part of each picture, whose features have a cache key of their own."""
    return extractor if part == WHOLE else _OfPart(extractor, part)


class PictureStore(ABC):
    """Holds pictures by their digest, and caches what is computed from them."""

    @abstractmethod
    def photo(self, picture: str) -> Photo:
        """Raises `FileNotFoundError` if the picture has been deleted."""

    @abstractmethod
    def recall(self, picture: str, key: str) -> Arrays | None: ...

    @abstractmethod
    def remember(self, picture: str, key: str, arrays: Arrays) -> None: ...

    def features[Features: Record](
        self, extractor: Extractor[Features], pictures: Sequence[str]
    ) -> Iterator[Features]:
        """Each picture's features, which are computed only if they are not cached."""
        for batch in batched(pictures, BATCH):
            cached = {picture: self.recall(picture, extractor.key) for picture in batch}
            fresh = self.compute(extractor, [key for key in cached if cached[key] is None])
            for picture in batch:
                arrays = cached[picture]
                yield fresh[picture] if arrays is None else extractor.record.from_arrays(arrays)

    def compute[Features: Record](
        self, extractor: Extractor[Features], pictures: Sequence[str]
    ) -> dict[str, Features]:
        if not pictures:
            return {}
        extracted = extractor.extract([self.photo(picture) for picture in pictures])
        for picture, features in zip(pictures, extracted, strict=True):
            self.remember(picture, extractor.key, features.to_arrays())
        return dict(zip(pictures, extracted, strict=True))


@dataclass(frozen=True)
class StoreWrapper(PictureStore):
    """It passes everything on to another store, apart from what a subclass changes."""

    store: PictureStore

    def photo(self, picture: str) -> Photo:
        return self.store.photo(picture)

    def recall(self, picture: str, key: str) -> Arrays | None:
        return self.store.recall(picture, key)

    def remember(self, picture: str, key: str, arrays: Arrays) -> None:
        self.store.remember(picture, key, arrays)


class MemoryStore(PictureStore):
    def __init__(self, photos: Iterable[Photo]) -> None:
        self._photos = {photo.digest: photo for photo in photos}
        self._cache: dict[tuple[str, str], Arrays] = {}

    def photo(self, picture: str) -> Photo:
        if picture not in self._photos:
            raise FileNotFoundError(picture)
        return self._photos[picture]

    def recall(self, picture: str, key: str) -> Arrays | None:
        return self._cache.get((picture, key))

    def remember(self, picture: str, key: str, arrays: Arrays) -> None:
        self._cache[picture, key] = arrays


class RecentFeatures:
    """The features that were used last, up to a number of bytes. Threads may share it."""

    def __init__(self, capacity: int) -> None:
        self._guard = threading.Lock()
        self._cache: LRUCache[tuple[str, str], Arrays] = LRUCache(capacity, _bytes_of)

    def get(self, picture: str, key: str) -> Arrays | None:
        with self._guard:
            return self._cache.get((picture, key))

    def put(self, picture: str, key: str, arrays: Arrays) -> None:
        with self._guard, suppress(ValueError):  # It is larger than the whole cache.
            self._cache[picture, key] = arrays


def _bytes_of(arrays: Arrays) -> int:
    return 1000 + sum(array.nbytes for array in arrays.values())


class CachedStore(PictureStore):
    """Another store, with recent features in memory."""

    def __init__(self, store: PictureStore, recent: RecentFeatures) -> None:
        self._store, self._recent = store, recent

    def photo(self, picture: str) -> Photo:
        return self._store.photo(picture)

    def recall(self, picture: str, key: str) -> Arrays | None:
        arrays = self._recent.get(picture, key)
        if arrays is None and (arrays := self._store.recall(picture, key)) is not None:
            self._recent.put(picture, key, arrays)
        return arrays

    def remember(self, picture: str, key: str, arrays: Arrays) -> None:
        self._store.remember(picture, key, arrays)
        self._recent.put(picture, key, arrays)
