"""What is searched with. Its features are computed when a stage first asks for them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from search.arrays import Array, is_among
from search.features import Extractor, MemoryStore, PictureStore, of_part
from search.images import HeldPhoto, Photo
from search.imaging.crops import Box
from search.records import Record


@dataclass(frozen=True, eq=False)
class Query:
    # The digests of one or more photos of one thing, and the store that has them.
    pictures: tuple[str, ...]
    store: PictureStore
    # The ids of the products that may be found, or None for all.
    among: Array | None = None
    # Products that are treated as if the catalogue lacked them, which is how a trial is made.
    absent: Array | None = None
    # By digest, the part that is looked at in those photos which are not looked at whole.
    parts: Mapping[str, Box] = field(default_factory=dict)
    # It is known where the thing is, so no object is looked for and nothing outside counts.
    is_framed: bool = False
    # The first answer is wanted at once, without a look for objects or print.
    is_quick: bool = False
    # Queries that are derived from this one share it.
    _known: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, photos: Sequence[Photo], among: Array | None = None) -> Query:
        held = [HeldPhoto.of(photo) for photo in photos]
        return cls(tuple(photo.digest for photo in held), MemoryStore(held), among)

    def __len__(self) -> int:
        return len(self.pictures)

    def allows(self, products: Array) -> Array:
        """For each of these ids, whether that product may be found."""
        is_allowed = (
            np.ones(len(products), bool) if self.among is None else is_among(products, self.among)
        )
        return is_allowed if self.absent is None else is_allowed & ~is_among(products, self.absent)

    def part(self, photo: int) -> Box:
        return self.parts.get(self.pictures[photo], Box())

    @property
    def is_boxed(self) -> bool:
        """Whether the search itself has chosen the parts."""
        return not self.is_framed and any(picture in self.parts for picture in self.pictures)

    def features[Features: Record](self, extractor: Extractor[Features]) -> list[Features]:
        """A record for each photo."""
        keys = [
            (picture, self.part(photo), extractor.key)
            for photo, picture in enumerate(self.pictures)
        ]
        missing = [key for key in dict.fromkeys(keys) if key not in self._known]
        for part in {part for _, part, _ in missing}:
            batch = [key for key in missing if key[1] == part]
            features = self.store.features(of_part(extractor, part), [key[0] for key in batch])
            self._known.update(zip(batch, features, strict=True))
        return [self._known[key] for key in keys]

    def once[Value](self, photo: int, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Something about one photo, computed once however often an evaluation ranks the query."""
        full_key = (self.pictures[photo], self.part(photo), key)
        if full_key not in self._known:
            self._known[full_key] = compute()
        return self._known[full_key]

    def only(self, photos: Sequence[int]) -> Query:
        return replace(self, pictures=tuple(self.pictures[photo] for photo in photos))

    def within(self, photo: int, box: Box) -> Query:
        """The same query, looking at this part of one of its photos."""
        return replace(self, parts={**self.parts, self.pictures[photo]: box})

    def whole(self) -> Query:
        return replace(self, parts={})
