"""What is searched with. Its features are computed when a stage first asks for them."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from search.arrays import Array
from search.features import Extractor, Features, MemoryStore, PictureStore
from search.images import WHOLE, Edges, Photo

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Query:
    # The digests of one or more photos of one thing, and the store that has them.
    pictures: tuple[str, ...]
    store: PictureStore
    # The ids of the products that may be found, or None for all.
    among: Array | None = None
    # Products that are treated as if the catalogue lacked them, which is how a trial is made.
    absent: Array | None = None
    # The part of each photo that is looked at.
    part: Edges = WHOLE
    # Queries that are derived from this one share it.
    _known: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, photos: Sequence[Photo], among: Array | None = None) -> "Query":
        return cls(tuple(photo.digest for photo in photos), MemoryStore(photos), among)

    def __len__(self) -> int:
        return len(self.pictures)

    def features(self, extractor: Extractor[Features]) -> list[Features]:
        """A record for each photo."""
        extractor = extractor if self.part == WHOLE else _OfPart(extractor, self.part)
        missing = [photo for photo in self.pictures if (extractor.key, photo) not in self._known]
        for photo, features in zip(missing, self.store.features(extractor, missing), strict=True):
            self._known[extractor.key, photo] = features
        return [self._known[extractor.key, photo] for photo in self.pictures]

    def once(self, photo: int, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Something about one photo, computed once however often an evaluation ranks the query."""
        full_key = (self.pictures[photo], self.part, key)
        if full_key not in self._known:
            self._known[full_key] = compute()
        return self._known[full_key]

    def only(self, photos: Sequence[int]) -> "Query":
        return replace(self, pictures=tuple(self.pictures[photo] for photo in photos))


@dataclass(frozen=True)
class _OfPart(Generic[Features]):
    """An extractor's features for a part of each photo, which have a cache key of their own."""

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
