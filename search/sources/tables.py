"""Reads CSV and xlsx tables as people save them. Every cell stays text."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import charset_normalizer

from search.errors import InputError
from search.sources.files import File

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
HEADER_WITHIN = 20
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # What Excel's three kinds of text export use.

Cells = Iterator[list[str]]


class MissingColumnsError(InputError):
    pass


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    # Why the cells cannot be trusted, if they do not line up with the header.
    fault: str = ""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def read_table(file: File, required: Mapping[str, Sequence[str]]) -> list[Row]:
    """Rows keyed by lower-case column name.

    `required` maps each needed column to the titles that it may have, in order of preference. The
    header is the first row that has them all, which also settles the separator.
    """
    try:
        for table in _readings(file):
            for number, header in enumerate(islice(table, HEADER_WITHIN), 1):
                if columns := _columns(file, header, required):
                    return [
                        _row(f"{file.name}, row {at}", columns, cells)
                        for at, cells in enumerate(table, number + 1)
                        if any(cell.strip() for cell in cells) and cells != header
                    ]
    except csv.Error as error:
        raise InputError(f"{file.name}: not a readable table ({error})") from error
    raise MissingColumnsError(f"{file.name}: no header row with the columns {', '.join(required)}")


def _readings(file: File) -> Iterator[Cells]:
    data = file.read().data
    if file.name.lower().endswith(".xlsx"):
        yield from _sheets(file.name, data)
        return
    text = charset_normalizer.from_bytes(data, threshold=1, cp_isolation=ENCODINGS).best()
    if text is None:
        raise InputError(f"{file.name}: not a text file; save it as CSV in UTF-8")
    for separator in ",;\t|":
        lines = io.StringIO(str(text), newline="")
        yield csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _sheets(name: str, data: bytes) -> Iterator[Cells]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise InputError(f"{name}: not a readable xlsx file") from error
    for sheet in book.worksheets:
        yield ([_shown(cell.value, cell.number_format) for cell in row] for row in sheet.rows)


def _shown(value: object, number_format: str | None) -> str:
    # A spreadsheet keeps the part number 007 as the number 7, with the format 000.
    if isinstance(value, int) and number_format and re.fullmatch("0+", number_format):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)


def _columns(file: File, header: list[str], required: Mapping[str, Sequence[str]]) -> list[str]:
    columns = [title.strip().lower() for title in header]
    for name, titles in required.items():
        found = [title for title in titles if title in columns]
        if not found:
            return []
        columns = [name if column == found[0] else column for column in columns]
    if twice := [column for column in columns if column and columns.count(column) > 1]:
        raise InputError(f"{file.name}: the header has the column {twice[0]!r} twice")
    return columns


def _row(place: str, columns: list[str], cells: list[str]) -> Row:
    cells = [unicodedata.normalize("NFC", cell.replace("\0", "").strip()) for cell in cells]
    fault = "more cells than the header has columns" if any(cells[len(columns) :]) else ""
    named = {column: cell for column, cell in zip(columns, cells, strict=False) if column and cell}
    return Row(place, named, fault)
