"""An RSS or Atom feed, as the rows that a text feed would have."""

import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from xml.etree import ElementTree

from search.errors import InputError
from search.sources.choices import NotATableError
from search.sources.tables.grid import MAX_COLUMNS, Grid, Record

GOOGLE = "{http://base.google.com/ns/1.0}"


def grid(name: str, data: bytes) -> Grid:
    """An element that repeats within an item makes a column of the same title each time."""
    columns: dict[tuple[str, int], int] = {}
    rows: list[list[str]] = []
    for item in _items(name, data):
        seen, cells = Counter[str](), [""] * len(columns)
        for title, text in _fields(item):
            seen[title] += 1
            if (column := columns.setdefault((title, seen[title]), len(columns))) >= MAX_COLUMNS:
                raise InputError(f"{name}: over the limit of {MAX_COLUMNS:,} columns")
            cells[column : column + 1] = [text]
        rows.append(cells)
    if not rows:
        raise NotATableError(f"{name}: not a product feed, since it has no items")
    rows.insert(0, [title for title, _ in columns])
    records = (Record(number, cells) for number, cells in enumerate(rows))
    return replace(Grid.of(name, records), has_whole_cells=True)


def _items(name: str, data: bytes) -> Iterator[ElementTree.Element]:
    try:
        # The parser fetches no external entity, and limits how far internal ones expand.
        for _, element in ElementTree.iterparse(io.BytesIO(data.lstrip())):
            if element.tag.rpartition("}")[2] in {"item", "entry"} and len(element):
                yield element
                element.clear()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{name}: not readable XML ({error})") from error


def _fields(item: ElementTree.Element) -> Iterator[tuple[str, str]]:
    """Google's own elements come first, and so take precedence."""
    for child in sorted(item, key=lambda child: not child.tag.startswith(GOOGLE)):
        text = ":".join(filter(None, map(str.strip, child.itertext()))) or child.get("href", "")
        if text:
            yield child.tag.rpartition("}")[2], unicodedata.normalize("NFC", text)
