"""Reads a query set: rows with the same `query` are the photos of one search."""

from dataclasses import dataclass, field

from search.errors import InputError
from search.sources.files import File, Files
from search.sources.tables import TABLE_SUFFIXES, read_table

QUERY_COLUMNS = {"query": ("query",), "image": ("image",)}


@dataclass
class ListedQuery:
    name: str
    place: str
    product: str
    category: str
    # Each photo, with the row that lists it.
    photos: list[tuple[str, File]] = field(default_factory=list)


def find_queries(files: Files) -> list[ListedQuery]:
    """From the one table among an upload's files."""
    tables = [name for name in files.names() if name.lower().endswith(TABLE_SUFFIXES)]
    if len(tables) != 1:
        raise InputError(f"{files.label} must hold one table of queries, and has {len(tables)}")
    return read_answered_queries(File(files, tables[0]))


def read_answered_queries(manifest: File) -> list[ListedQuery]:
    return read_queries(manifest, with_answers=True)


def read_queries(manifest: File, with_answers: bool = False) -> list[ListedQuery]:
    queries: dict[str, ListedQuery] = {}
    for row in read_table(manifest, QUERY_COLUMNS):
        if row.fault or not (row["query"] and row["image"]):
            cause = row.fault or f"no {'image' if row['query'] else 'query'}"
            raise InputError(f"{row.place}: {cause}")
        first = ListedQuery(row["query"], row.place, row["product"], row["category"])
        query = queries.setdefault(row["query"], first)
        if with_answers and row["product"] not in {"", query.product}:
            raise InputError(
                f"{row.place}: query {query.name} is {row['product']!r} here, and "
                f"{query.product!r} in its first row"
            )
        query.photos.append((row.place, manifest.beside(row["image"])))
    if not queries:
        raise InputError(f"{manifest.name}: no rows below the header")
    return list(queries.values())
