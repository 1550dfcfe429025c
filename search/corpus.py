"""What a method is built from: views of products, and a store that has their pictures."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from search.arrays import Arrays
from search.images import Photo


class Progress:
    """Hears how long work advances. An implementation may raise to cancel the work."""

    def stage(self, name: str, total: int = 0) -> None:
        pass

    def advance(self, steps: int = 1) -> None:
        pass

    def log(self, message: str) -> None:
        pass


class Extractor(Protocol):
    """Features that depend on the picture alone, and so can be cached under `key`."""

    @property
    def key(self) -> str: ...

    def extract(self, photos: Sequence[Photo]) -> list[Arrays]: ...


class PictureStore(Protocol):
    """Pictures by their digest."""

    def photo(self, picture: str) -> Photo: ...

    def features(self, extractor: Extractor, pictures: Sequence[str]) -> Iterator[Arrays]: ...

    def recall(self, picture: str, key: str) -> Arrays | None: ...

    def remember(self, picture: str, key: str, arrays: Arrays) -> None:
        """Cache them for as long as the picture is kept."""


class MemoryStore:
    def __init__(self, photos: Iterable[Photo]) -> None:
        self._photos = {photo.digest: photo for photo in photos}
        self._features: dict[tuple[str, str], Arrays] = {}

    def photo(self, picture: str) -> Photo:
        return self._photos[picture]

    def features(self, extractor: Extractor, pictures: Sequence[str]) -> Iterator[Arrays]:
        for picture in pictures:
            if (key := (extractor.key, picture)) not in self._features:
                [self._features[key]] = extractor.extract([self.photo(picture)])
            yield self._features[key]

    def recall(self, picture: str, key: str) -> Arrays | None:
        return self._features.get((key, picture))

    def remember(self, picture: str, key: str, arrays: Arrays) -> None:
        self._features[key, picture] = arrays


class Name(NamedTuple):
    title: str = ""
    category: str = ""


class View(NamedTuple):
    id: int
    product: int
    picture: str
    name: Name = Name()  # Its product's.
    is_confirmed: bool = False  # It was a photo in a search.


@dataclass(frozen=True)
class Corpus:
    views: Sequence[View]
    store: PictureStore
    progress: Progress = field(default_factory=Progress)

    @classmethod
    def of(cls, products: Sequence[Sequence[Photo]], names: Sequence[Name] = ()) -> "Corpus":
        """Products and views are numbered from 0, in the order given."""
        photos = [(product, photo) for product, views in enumerate(products) for photo in views]
        views = [
            View(at, product, photo.digest, names[product] if names else Name())
            for at, (product, photo) in enumerate(photos)
        ]
        return cls(views, MemoryStore(photo for _, photo in photos))

    def features(self, extractor: Extractor) -> Iterator[Arrays]:
        return self.store.features(extractor, [view.picture for view in self.views])
