"""Google Vision Product Search's list, which has no header and is known by its fifth column."""

import re

from search.sources.files import File
from search.sources.listing import Entry, Link, Listing
from search.sources.products.drafts import Draft
from search.sources.products.locating import Locator
from search.sources.tables.grid import HEADER_WITHIN, Grid, Table
from search.sources.tables.rows import rows_of

COLUMNS = ["image", "image id", "set", "product", "category", "name", "labels", "polygon"]
CATEGORY = re.compile(r"(homegoods|apparel|toys|packagedgoods|general)(-v\d)?", re.I)


def table_of(grid: Grid) -> Table | None:
    for start, record in enumerate(grid.head[:HEADER_WITHIN]):
        if CATEGORY.fullmatch("".join(record.cells[4:5]).strip()):
            return Table.titled(grid, COLUMNS, start, start)
    return None


def read(table: Table, file: File, locator: Locator, listing: Listing) -> None:
    listing.kind = "a Google Vision Product Search list"
    for row in rows_of(table):
        key, texts = row.cell("product"), row.cell("polygon").replace(",", " ").split()
        if row.fault:
            listing.leave_out(row.place, row.fault)
        elif not (key and row.cell("image")):
            listing.leave_out(row.place, f"no {'image' if key else 'product'}", key)
        elif len(texts) % 2 or not all(re.fullmatch(r"\d*\.?\d+", text) for text in texts):
            listing.leave_out(row.place, "the polygon is not pairs of numbers", key)
        else:
            polygon = tuple(float(text) if "." in text else int(text) for text in texts)
            picture = _in_bucket_copy(file, locator, row.cell("image"))
            details = row.cell("category"), row.cell("name"), _attributes(row.cell("labels"))
            listing.entries.append(Entry(key, picture, *details, polygon))


def _attributes(labels: str) -> dict[str, str]:
    draft = Draft(0)
    for label in labels.split(","):
        name, _, value = map(str.strip, label.partition("="))
        if name and value:
            draft.attributes[name.lower()] = draft.with_value(name.lower(), value)
    return draft.attributes


def _in_bucket_copy(file: File, locator: Locator, uri: str) -> File | Link | str:
    """The copy lies beside the list, with or without a folder named after the bucket."""
    if not uri.startswith("gs://"):
        return locator.locate(uri)
    path = uri.removeprefix("gs://")
    inner = file.beside(path.partition("/")[2])
    return inner if inner.exists() else file.beside(path)
