"""Reads a query set: rows with the same `query` are the photos of one search."""

from contextlib import suppress
from dataclasses import dataclass, field

from search.errors import InputError
from search.imaging.crops import Box
from search.sources.choices import NotATableError
from search.sources.files import File, Files
from search.sources.tables.opening import TABLE_SUFFIXES, has_suffix
from search.sources.tables.rows import Row, read_table

BOX_COLUMNS = ("left", "top", "right", "bottom")


@dataclass
class ListedQuery:
    name: str
    place: str
    product: str
    category: str
    # Each photo, with the row that lists it.
    photos: list[tuple[str, File]] = field(default_factory=list)
    text: str = ""


@dataclass
class BoxedPhoto:
    file: File
    # Each object's product and box. One that the catalogue should not know has no product.
    objects: list[tuple[str, Box]] = field(default_factory=list)


def find_queries(files: Files) -> list[ListedQuery]:
    """From the one table among an upload's files."""
    tables = [name for name in files.names() if has_suffix(name, TABLE_SUFFIXES)]
    if len(tables) != 1:
        raise InputError(f"{files.label} must hold one table of queries, and has {len(tables)}")
    return read_answered_queries(File(files, tables[0]))


def read_answered_queries(manifest: File) -> list[ListedQuery]:
    return read_queries(manifest, with_answers=True)


def read_queries(manifest: File, with_answers: bool = False) -> list[ListedQuery]:
    queries: dict[str, ListedQuery] = {}
    for row in _query_rows(manifest):
        is_asked = row.cell("image") or (row.cell("text") and not with_answers)
        if row.fault or not (row.cell("query") and is_asked):
            cause = row.fault or f"no {'image' if row.cell('query') else 'query'}"
            raise InputError(f"{row.place}: {cause}")
        if with_answers and any(map(row.cell, BOX_COLUMNS)):
            raise InputError(f"{row.place}: a query set with boxes is for `mvweb evaluate --all`")
        first = ListedQuery(row.cell("query"), row.place, row.cell("product"), row.cell("category"))
        query = queries.setdefault(row.cell("query"), first)
        if with_answers and row.cell("product") not in {"", query.product}:
            raise InputError(
                f"{row.place}: query {query.name} is {row.cell('product')!r} here, and "
                f"{query.product!r} in its first row"
            )
        query.text = query.text or row.cell("text")
        if row.cell("image"):
            query.photos.append((row.place, manifest.beside(row.cell("image"))))
    if not queries:
        raise InputError(f"{manifest.name}: no rows below the header")
    return list(queries.values())


def _query_rows(manifest: File) -> list[Row]:
    try:
        return read_table(manifest, ("query", "image"))
    except NotATableError:
        with suppress(NotATableError):
            return read_table(manifest, ("query", "text"))
        raise


def read_boxed_photos(manifest: File) -> list[BoxedPhoto]:
    """It has a row for each object. A photo with nothing in it has one row without a box."""
    photos: dict[str, BoxedPhoto] = {}
    for row in read_table(manifest, ("image", "product", *BOX_COLUMNS)):
        if row.fault or not row.cell("image"):
            raise InputError(f"{row.place}: {row.fault or 'no image'}")
        photo = photos.setdefault(row.cell("image"), BoxedPhoto(manifest.beside(row.cell("image"))))
        if any(map(row.cell, ("product", *BOX_COLUMNS))):
            edges = ",".join(row.cell(edge).replace(",", ".") for edge in BOX_COLUMNS)
            try:
                photo.objects.append((row.cell("product"), Box.parse(edges)))
            except InputError as error:
                raise InputError(f"{row.place}: {error}") from error
    if not photos:
        raise InputError(f"{manifest.name}: no rows below the header")
    return list(photos.values())
