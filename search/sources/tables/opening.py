"""Tells a table's format from its first bytes."""

import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from search.errors import InputError
from search.sources.choices import NotATableError
from search.sources.decoding import encoding_of
from search.sources.files import File
from search.sources.tables import delimited, xml_items
from search.sources.tables.grid import Grid, IsKnown

MAX_TABLE_BYTES = 250_000_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
# A file with one of these may as well be a note.
TEXT_SUFFIXES = (".txt", ".xml", ".rss", ".atom")
GZIP, ZIP, OLD_OFFICE = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|rss|feed|!DOCTYPE)")


def has_suffix(name: str, suffixes: tuple[str, ...]) -> bool:
    return name.lower().removesuffix(".gz").endswith(suffixes)


def grids(file: File, is_known: IsKnown, encoding: str = "") -> list[Grid]:
    """One for each sheet of a workbook, and one for any other table."""
    name = file.label
    with _unpacked(file) as stream:
        data = stream.read(MAX_TABLE_BYTES + 1)
    if len(data) > MAX_TABLE_BYTES:
        raise InputError(f"{name}: over a table's limit of {MAX_TABLE_BYTES // 10**6} MB")
    if data.startswith(OLD_OFFICE) or has_suffix(name, (".ods",)):
        raise InputError(f"{name}: this kind of workbook is not read; save it as xlsx or CSV")
    if data[257:262] == b"ustar":
        raise InputError(f"{name}: a tar archive; unpack it, or make a zip instead")
    if data.startswith(ZIP) or has_suffix(name, (".xlsx", ".xlsm")):
        from search.sources.tables import workbooks

        return list(workbooks.sheets(name, data))
    if XML_START.match(data) or has_suffix(name, (".xml", ".rss", ".atom")):
        return [xml_items.grid(name, data)]
    codec, guesses = encoding_of(name, data, "encoding", encoding)
    if not codec:
        raise NotATableError(f"{name}: not a text file; save it as CSV in UTF-8")
    # The text is read from the file again, so that its bytes need not stay in memory.
    grid = delimited.grid(name, partial(_unpacked, file), codec, is_known)
    return [replace(grid, guesses=guesses)]


@contextmanager
def _unpacked(file: File) -> Iterator[Any]:
    with file.opened() as stream:
        is_packed = stream.read(len(GZIP)) == GZIP
        stream.seek(0)
        yield gzip.GzipFile(fileobj=stream) if is_packed else stream
