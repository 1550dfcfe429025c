"""A catalogue as a zip of its pictures and a manifest, which imports to the same catalogue."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping

from mvweb.models import Catalog
from mvweb.services.catalog import contents
from mvweb.services.catalog.contents import ProductState
from mvweb.services.storage.pictures import STORE
from search.sources.files import PICTURE_SUFFIXES
from search.sources.products import own_export

MANIFEST = "products.csv"


class _Pipe(io.RawIOBase):
    """Collects what the zip writes, until it is taken."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        parts, self.parts = self.parts, []
        return b"".join(parts)


def zip_parts(catalog: Catalog) -> Iterator[bytes]:
    """Its bytes, a picture at a time. One that is removed meanwhile is kept by the history."""
    products = contents.read(catalog)
    paths = {
        picture.digest: f"pictures/{picture.digest[:16]}/{_safe(picture.base_name)}"
        for product in products.values()
        for picture in product.pictures
    }
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        manifest = own_export.csv_bytes(_manifest_rows(products, paths))
        archive.writestr(MANIFEST, manifest, zipfile.ZIP_DEFLATED)
        for digest, path in paths.items():
            archive.writestr(path, STORE.photo(digest).data)
            yield pipe.take()
    yield pipe.take()


def _safe(name: str) -> str:
    """A name that every system can unpack, and that no table reader takes for a list or a table."""
    stem, dot, suffix = name.partition("?")[0].rpartition(".")
    is_picture = (dot + suffix).lower() in PICTURE_SUFFIXES
    stem = re.sub(r"[^\w-]+", "_", stem if dot else suffix)[:60] or "picture"
    return f"{stem}.{suffix if is_picture else 'jpg'}"


def _manifest_rows(
    products: Mapping[str, ProductState], paths: Mapping[str, str]
) -> Iterator[list[str]]:
    """A product's details stand in its first row, and each further picture has a row."""
    names = list(
        dict.fromkeys(name for one in products.values() for name in one.details.attributes)
    )
    yield [*own_export.COLUMNS, *map(own_export.title_of, names)]
    for key, ((name, category, attributes), pictures, _) in products.items():
        shown = [(paths[one.digest], "yes" if one.is_confirmed else "") for one in pictures]
        first, *others = shown or [("", "")]
        yield [key, name, category, *first, *(attributes.get(name, "") for name in names)]
        for picture in others:
            yield [key, "", "", *picture, *[""] * len(names)]
