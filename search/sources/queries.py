"""Reads a query set: rows with the same `query` are the photos of one search."""

from dataclasses import dataclass, field

from search.errors import InputError
from search.sources.files import File
from search.sources.tables import read_table

QUERY_COLUMNS = {"query": ("query",), "image": ("image",)}


@dataclass
class ListedQuery:
    name: str
    place: str
    product: str
    category: str
    # Each photo, with the row that lists it.
    photos: list[tuple[str, File]] = field(default_factory=list)


def read_queries(manifest: File) -> list[ListedQuery]:
    queries: dict[str, ListedQuery] = {}
    for row in read_table(manifest, QUERY_COLUMNS):
        if row.fault or not (row["query"] and row["image"]):
            cause = row.fault or f"no {'image' if row['query'] else 'query'}"
            raise InputError(f"{row.place}: {cause}")
        first = ListedQuery(row["query"], row.place, row["product"], row["category"])
        query = queries.setdefault(row["query"], first)
        query.photos.append((row.place, manifest.beside(row["image"])))
    if not queries:
        raise InputError(f"{manifest.name}: no rows below the header")
    return list(queries.values())
