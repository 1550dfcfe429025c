"""A searchable catalogue in memory, for notebooks and scripts. It needs no database or server."""

import io
import json
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from PIL import Image, ImageOps

from search.arrays import Array
from search.corpus import Corpus, Name, View
from search.errors import InputError
from search.features import MemoryStore
from search.identifiers.product_codes import codes_of
from search.identifiers.register import Identity, Register
from search.images import Photo, decode
from search.imaging.crops import cut_polygon
from search.methods import DEFAULT_METHOD, get_method
from search.parallel import on_all_cores
from search.pipeline.answer import Verdict
from search.pipeline.index import Index
from search.pipeline.layout import Layout, Members
from search.pipeline.method import Segment
from search.pipeline.query import Query
from search.sources.catalog import read_path
from search.sources.downloads import Downloader
from search.sources.files import File
from search.sources.listing import Entry, Link

FORMAT = 2

Picture = str | Path | Image.Image | Array


class Product(NamedTuple):
    key: str
    name: str
    category: str
    attributes: dict[str, str]
    # Their digests.
    pictures: list[str]


class Found(NamedTuple):
    """Each list has an item for each result, the best first."""

    keys: list[str]
    distances: list[float]
    # Only the default method has these two.
    probabilities: list[float | None]
    verdict: Verdict | None


@dataclass
class Catalog:
    method: str
    # The index knows a product by its place in this list.
    products: Sequence[Product]
    index: Index

    @classmethod
    def build(cls, source: str | Path, method: str = DEFAULT_METHOD, **settings: object) -> Self:
        """From a folder, zip or table, as `mvweb ingest` reads it. It warns of what it skips."""
        preset, (products, store) = get_method(method, **settings), _read(Path(source))
        index = preset.build(Corpus(_views(products), store))
        index.register = _register(products)
        return cls(method, products, index)

    def search(self, *photos: Picture, top: int = 10) -> Found:
        """For photos of one thing: paths, PIL images, or arrays of RGB or grey bytes."""
        answer = self.index.rank(Query.of([_as_photo(photo) for photo in photos]), k=top)
        hits = answer.hits[:top]
        return Found(
            [self.products[hit.product].key for hit in hits],
            [hit.distance for hit in hits],
            [hit.probability for hit in hits],
            answer.verdict,
        )

    def save(self, path: str | Path) -> None:
        """Into one file, with the pictures, at which a search takes a closer look."""
        index, [segment] = self.index, self.index.segments
        described = {
            "format": FORMAT,
            "method": self.method,
            "settings": index.method.model_dump(mode="json"),
            "extractor": index.method.extractor().key,
            "products": self.products,
        }
        files = {view.picture: index.store.photo(view.picture).data for view in self.views}
        files["catalog"] = json.dumps(described).encode()
        arrays = {name: np.frombuffer(data, np.uint8) for name, data in files.items()}
        arrays |= index.fitted.to_arrays("fitted.") | segment.content.to_arrays("content.")
        scratch = Path(f"{path}.partial")
        with scratch.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        scratch.replace(path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Its index is built again if the encoder or the format has changed."""
        try:
            with np.load(path) as file:
                arrays = dict(file)
            described = json.loads(arrays["catalog"].tobytes())
        except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise InputError(f"{path}: not a saved catalogue ({error})") from error
        products = [Product(*fields) for fields in described["products"]]
        method, views = get_method(described["method"], **described["settings"]), _views(products)
        store = MemoryStore(Photo(view.picture, arrays[view.picture].tobytes()) for view in views)
        if (described["format"], described["extractor"]) == (FORMAT, method.extractor().key):
            fitted = method.fitted_record.from_arrays(arrays, "fitted.")
            content = method.content_record.from_arrays(arrays, "content.")
            segment = Segment(Members.of(views), content)
            index = Index(method, fitted, [segment], Layout([segment.members]), store)
        else:
            index = method.build(Corpus(views, store))
        index.register = _register(products)
        return cls(described["method"], products, index)

    @property
    def views(self) -> list[View]:
        return _views(self.products)


def _read(source: Path) -> tuple[list[Product], MemoryStore]:
    listing, downloader = read_path(source), Downloader()
    faults = list(listing.left_out)

    def read(entry: Entry) -> Photo | None:
        try:
            photo = _fetched(entry.file, downloader)
            decode(photo, at_least=1)
            return cut_polygon(photo, entry.polygon)
        except InputError as error:
            faults.append(str(error))
            return None

    photos, products = on_all_cores(read, listing.entries), dict[str, Product]()
    # A table knows better than the folders that it describes, so it comes first.
    described = [(entry, None) for entry in listing.without_picture]
    for entry, photo in (*described, *zip(listing.entries, photos, strict=True)):
        old = products.get(entry.product, Product(entry.product, "", "", {}, []))
        products[entry.product] = Product(
            old.key,
            old.name or entry.name,
            old.category or entry.category,
            entry.attributes | old.attributes,
            list(dict.fromkeys([*old.pictures, photo.digest])) if photo else old.pictures,
        )
    if faults:
        warnings.warn(f"{len(faults)} left out, such as {faults[0]}", stacklevel=3)
    return [one for one in products.values() if one.pictures], MemoryStore(filter(None, photos))


def _fetched(file: File | Link, downloader: Downloader) -> Photo:
    if isinstance(file, File):
        return file.read()
    download = downloader.fetch(file, {})
    assert download, "Only a request with conditions can be answered with nothing."
    return download.photo


def _views(products: Sequence[Product]) -> list[View]:
    pictures = [(at, picture) for at, one in enumerate(products) for picture in one.pictures]
    names = [Name(one.name or one.key, one.category) for one in products]
    return [View(number, at, picture, names[at]) for number, (at, picture) in enumerate(pictures)]


def _register(products: Sequence[Product]) -> Register:
    identities = (
        Identity(one.key, one.name, codes_of(one.key, one.attributes)) for one in products
    )
    return Register(dict(enumerate(identities)))


def _as_photo(picture: Picture) -> Photo:
    if isinstance(picture, str | Path):
        return Photo.from_path(picture)
    if isinstance(picture, np.ndarray):
        if (
            picture.dtype != np.uint8
            or picture.ndim < 2
            or picture.shape[2:] not in {(), (3,), (4,)}
        ):
            raise InputError(
                "An array must be uint8, of the shape (height, width) or (height, width, 3 or 4), "
                f"and this is {picture.dtype} of the shape {picture.shape}"
            )
        picture = Image.fromarray(picture)
    file = io.BytesIO()
    ImageOps.exif_transpose(picture).save(file, "TIFF", compression="raw")  # It holds every mode.
    return Photo("picture.tif", file.getvalue())
