"""The manifest of mvweb's own export, which keeps every attribute under its exact name."""

import csv
import io
from collections.abc import Iterable

from search.sources.roles import plain_title

COLUMNS = ("product", "name", "category", "image", "confirmed photo")
# It sets an attribute off from a column that the reader would take for something else.
PREFIX = "attribute: "
# A spreadsheet runs what begins with one of these, unless it has an apostrophe before it.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def escaped(cell: str) -> str:
    return f"'{cell}" if cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """With escaped texts, and the byte-order mark by which spreadsheets recognise UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [escaped(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")


def unescaped(cell: str) -> str:
    return (
        cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_STARTS) else cell
    )


def title_of(attribute: str) -> str:
    is_reserved = plain_title(attribute) in {*COLUMNS, "query"} or attribute.startswith(PREFIX)
    return PREFIX + attribute if is_reserved else attribute


def attribute_of(title: str) -> str:
    return unescaped(title).removeprefix(PREFIX)
