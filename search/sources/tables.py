"""Reads CSV and xlsx tables as people save them. Every cell stays text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

import chardet

from search.errors import InputError
from search.images import MAX_BYTES
from search.sources.files import Archive, File

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
HEADER_WITHIN = 20
# What Excel's three kinds of text export use. Other code pages cannot be told from these.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]

# Each needed column, and the titles that it may have, in order of preference.
Columns = Mapping[str, Sequence[str]]

csv.field_size_limit(MAX_BYTES)  # An export's descriptions can hold whole pictures.


class UnknownTableError(InputError):
    pass


class Record(NamedTuple):
    """A row's cells as they stand in the file."""

    cells: list[str]
    has_open_quote: bool = False
    # The file ends with it, and no line break follows.
    is_unterminated: bool = False


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    # Why the cells cannot be trusted, if they do not line up with the header.
    fault: str = ""
    is_unterminated: bool = False
    # It has fewer cells than the header has columns.
    is_short: bool = False

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def first(self, *columns: str) -> str:
        return next(filter(None, map(self.cells.get, columns)), "")


def read_table(file: File, required: Columns) -> list[Row]:
    return find_table(file, [required])[1]


def find_table(file: File, layouts: Sequence[Columns]) -> tuple[int, list[Row]]:
    """Which of the layouts it has, and its rows keyed by lower-case column name.

    The header is the first row with all of a layout's columns, which also settles the separator.
    """
    for table in _readings(file):
        for number, header in enumerate(islice(table, HEADER_WITHIN), 1):
            for at, required in enumerate(layouts):
                if columns := _columns(file, header.cells, required):
                    return at, _rows(file, columns, table, number + 1, header.cells)
    raise UnknownTableError(f"{file.name}: no header row with the columns {', '.join(layouts[0])}")


def headerless_rows(
    file: File, columns: list[str], key: str, pattern: re.Pattern[str]
) -> list[Row]:
    """From the first row whose `key` cell fits the pattern. Empty if there is none."""
    for table in _readings(file):
        for number, record in enumerate(islice(table, HEADER_WITHIN), 1):
            if pattern.fullmatch(_row("", columns, record)[key]):
                return _rows(file, columns, chain([record], table), number, [])
    return []


def _rows(
    file: File, columns: list[str], table: Iterator[Record], start: int, header: list[str]
) -> list[Row]:
    rows = []
    for number, record in enumerate(table, start):
        row = _row(f"{file.name}, row {number}", columns, record)
        if (any(map(str.strip, record.cells)) or row.fault) and record.cells != header:
            rows.append(row)
        elif rows and record.is_unterminated:  # The file may be cut off after an empty first cell.
            rows[-1] = replace(
                rows[-1], is_unterminated=True, is_short=len(record.cells) > 1 and row.is_short
            )
    return rows


def _readings(file: File) -> Iterator[Iterator[Record]]:
    """Each way to read the file: a workbook's sheets, or its text by each separator."""
    data = file.read().data
    if file.name.lower().endswith(".xlsx"):
        yield from _sheets(file.name, data)
        return
    lines = io.StringIO(_text(file.name, data), newline="").readlines()
    for separator in ",;\t|":
        yield _records(lines, separator)


def _text(name: str, data: bytes) -> str:
    found = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)["encoding"]
    if found is None:
        raise UnknownTableError(f"{name}: not a text file; save it as CSV in UTF-8")
    try:
        return data.decode(found)
    except UnicodeDecodeError as error:
        raise InputError(f"{name}: cut short, or not text; save it as CSV in UTF-8") from error


def _records(lines: list[str], separator: str) -> Iterator[Record]:
    is_terminated = not lines or lines[-1].endswith(("\n", "\r"))
    # A quote that is left open takes in the added line, so its row always spans several.
    reader, first = csv.reader([*lines, "\n"], delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        last = reader.line_num
        has_open_quote = last - first > 1 and not _is_well_quoted(lines[first:last], separator)
        yield Record(cells, has_open_quote, first < len(lines) <= last and not is_terminated)
        first = last


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True


def _sheets(name: str, data: bytes) -> Iterator[Iterator[Record]]:
    import openpyxl

    if zipfile.is_zipfile(io.BytesIO(data)):
        Archive(io.BytesIO(data), name)  # Refuses one that expands too far.
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{name}: not a readable xlsx file") from error
    for sheet in book.worksheets:
        yield (
            Record([_shown(cell.value, cell.number_format) for cell in row]) for row in sheet.rows
        )


def _shown(value: object, number_format: str | None) -> str:
    # A spreadsheet keeps the part number 007 as the number 7, with the format 000.
    if isinstance(value, int) and number_format and re.fullmatch("0+", number_format):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)


def _columns(file: File, header: list[str], required: Columns) -> list[str]:
    columns = [title.strip().lower() for title in header]
    for name, titles in required.items():
        found = [title for title in titles if title in columns]
        if not found:
            return []
        columns = [name if column == found[0] else column for column in columns]
    if twice := [one for one in (*required, "name", "category") if columns.count(one) > 1]:
        raise InputError(f"{file.name}: the header has the column {twice[0]!r} twice")
    return columns


def _row(place: str, columns: list[str], record: Record) -> Row:
    cells = [unicodedata.normalize("NFC", cell.replace("\0", "").strip()) for cell in record.cells]
    fault = "more cells than the header has columns" if any(cells[len(columns) :]) else ""
    if record.has_open_quote:
        fault = "a quotation mark is not closed, and hides the rows below it"
    named: dict[str, str] = {}
    for column, cell in zip(columns, cells, strict=False):
        if column and cell:
            named[column] = f"{named[column]}, {cell}" if column in named else cell
    return Row(place, named, fault, record.is_unterminated, len(cells) < len(columns))
