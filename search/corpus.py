"""What a method is built from: views of products, and a store that has their pictures."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from search.features import Extractor, MemoryStore, PictureStore
from search.images import Photo
from search.records import Record


class Progress:
    """Hears how long work advances. An implementation may raise to cancel the work."""

    def stage(self, name: str, total: int = 0) -> None:
        pass

    def advance(self, steps: int = 1) -> None:
        pass

    def log(self, message: str) -> None:
        pass


class Name(NamedTuple):
    title: str = ""
    category: str = ""

    @property
    def tag(self) -> int:
        """A checksum, by which an index notices that a product has been renamed."""
        return zlib.crc32("\n".join(self).encode())


class View(NamedTuple):
    id: int
    product: int
    picture: str
    name: Name = Name()  # Its product's.
    is_confirmed: bool = False  # It was a photo in a search.


def without_twins(views: Sequence[View]) -> list[View]:
    """Of the products that have the very same pictures, only the first keeps its views."""
    pictures_of = defaultdict[int, set[str]](set)
    for view in views:
        pictures_of[view.product].add(view.picture)
    firsts: dict[frozenset[str], int] = {}
    for product in sorted(pictures_of):
        firsts.setdefault(frozenset(pictures_of[product]), product)
    kept = set(firsts.values())
    return [view for view in views if view.product in kept]


@dataclass(frozen=True)
class Corpus:
    views: Sequence[View]
    store: PictureStore
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def of(cls, products: Sequence[Sequence[Photo]], names: Sequence[Name] = ()) -> Corpus:
        """Products and views are numbered from 0, in the order given."""
        photos = [(product, photo) for product, views in enumerate(products) for photo in views]
        views = [
            View(at, product, photo.digest, names[product] if names else Name())
            for at, (product, photo) in enumerate(photos)
        ]
        return cls(views, MemoryStore(photo for _, photo in photos))

    def features[Features: Record](self, extractor: Extractor[Features]) -> Iterator[Features]:
        return self.store.features(extractor, [view.picture for view in self.views])
