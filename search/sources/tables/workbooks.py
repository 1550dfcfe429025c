"""The sheets of an xlsx workbook."""

import io
import re
import unicodedata
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl

from search.errors import InputError
from search.sources.files import Archive
from search.sources.tables.grid import Grid, Record
from search.sources.tables.workbook_parts import SheetParts, WorkbookParts

# A spreadsheet keeps 15 digits of a number, and makes zeros of the rest.
LARGEST_EXACT = 10**15

# These are about styles and extensions, which are not read.
warnings.filterwarnings("ignore", module="openpyxl")


def sheets(name: str, data: bytes) -> Iterator[Grid]:
    with _told_as(name):
        if not zipfile.is_zipfile(io.BytesIO(data)):
            raise zipfile.BadZipFile
        # The archive refuses a file that expands too far, so it comes first.
        parts = WorkbookParts(Archive(io.BytesIO(data), name))
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in book.worksheets:
            label = f"{name}, sheet {sheet.title}" if len(book.worksheets) > 1 else name
            own = parts.sheet(sheet.title)
            yield replace(
                Grid.of(label, _records(name, sheet, own)),
                attachments=own.attachments,
                is_hidden=sheet.sheet_state != "visible",
                uncomputed=own.uncomputed,
            )


@contextmanager
def _told_as(name: str) -> Iterator[None]:
    damage = (zipfile.BadZipFile, zlib.error, ParseError, OSError, EOFError)
    try:
        yield
    except (*damage, LookupError, ValueError, TypeError) as error:
        raise InputError(f"{name}: not a readable xlsx file") from error


def _records(name: str, sheet: Any, parts: SheetParts) -> Iterator[Record]:
    sheet.reset_dimensions()  # Many programs declare a size that the sheet does not have.
    merged: dict[int, tuple[int, str]] = {}  # By column: its last row, and its text.
    number = 0
    with _told_as(name):
        for number, row in enumerate(sheet.rows, 1):
            cells = [
                "" if cell.value is None else _shown(cell.value, cell.number_format) for cell in row
            ]
            for column in parts.picture_cells.get(number, ()):
                cells[column : column + 1] = [""]  # It has only a stand-in, such as #VALUE!.
            for column, (last_row, text) in merged.items():
                if number <= last_row:
                    cells += [""] * (column + 1 - len(cells))
                    cells[column] = text
            for column, last_row in parts.merged.get(number, ()):
                merged[column] = last_row, "".join(cells[column : column + 1])
            yield Record(number, cells)
    # A picture can lie below the last row that has text.
    yield from (Record(row, []) for row in sorted(parts.attachments.pictures) if row > number)


def _shown(value: object, number_format: str | None) -> str:
    if isinstance(value, int) and value >= LARGEST_EXACT and value % 10 == 0:
        value = float(value)
    if isinstance(value, float) and value >= LARGEST_EXACT:
        return f"{value:.14E}"
    if isinstance(value, bool) or not isinstance(value, int | float):
        return unicodedata.normalize("NFC", str(value))
    # A spreadsheet keeps 007 as 7 with the format 000, and 1979.10 as 1979.1 with 0.00.
    pattern = re.sub(r'[\\"]', "", number_format or "")
    if isinstance(value, int) and value >= 0 and re.fullmatch("0[-0 /]*", pattern):
        digits = str(value).zfill(pattern.count("0"))
        spare = len(digits) - pattern.count("0")
        return digits[:spare] + pattern.replace("0", "{}").format(*digits[spare:])
    if re.fullmatch(r"0\.0+", pattern) and round(value, len(pattern) - 2) == round(value, 9):
        return f"{value:.{len(pattern) - 2}f}"
    return f"{value:.15g}" if isinstance(value, float) else str(value)
