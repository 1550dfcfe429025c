"""Text tables, with commas, semicolons, tabs or bars."""

import csv
import io
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO

from search.errors import InputError
from search.sources.tables.grid import Grid, IsKnown, Record

SEPARATORS = ",;\t|"
LINE_ENDS = ("\n", "\r")
# An export's descriptions can hold whole pictures.
MAX_LINE = 20_000_000

Opener = Callable[[], AbstractContextManager[IO[bytes]]]

csv.field_size_limit(MAX_LINE)


def grid(name: str, opened: Opener, codec: str, is_known: IsKnown) -> Grid:
    """Its separator is the one that gives the best header."""
    readings, refusals = [], []
    for separator in SEPARATORS:
        try:
            readings.append(Grid.of(name, _records(_lines(name, opened, codec), separator)))
        except InputError as error:
            refusals.append(error)
    best = max(readings, key=lambda reading: reading.fit(is_known), default=None)
    # A long text has many commas, which are no columns if another separator gives known titles.
    if best is None or (refusals and not best.fit(is_known)[0]):
        raise refusals[0]
    return replace(best, is_text=True)


def _lines(name: str, opened: Opener, codec: str) -> Iterator[str]:
    with opened() as stream:
        text = io.TextIOWrapper(stream, codec, newline="")
        try:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(f"{name}: a line is over the limit of {MAX_LINE // 10**6} MB")
                yield unicodedata.normalize("NFC", line.replace("\0", ""))
        except UnicodeError as error:
            cause = f"cut short, or not {codec}; save it as CSV in UTF-8"
            raise InputError(f"{name}: {cause}") from error


def _records(lines: Iterator[str], separator: str) -> Iterator[Record]:
    own_lines: list[str] = []
    number = 0

    def noted() -> Iterator[str]:
        for line in lines:
            own_lines.append(line)
            yield line
        # A quote that is left open takes in this line, so its row always spans several.
        own_lines.append("\n")
        yield "\n"

    try:
        for cells in csv.reader(noted(), delimiter=separator, skipinitialspace=True):
            number += 1
            has_open_quote = len(own_lines) > 1 and not _is_well_quoted(own_lines, separator)
            is_unterminated = has_open_quote or own_lines[-1][-1:] not in LINE_ENDS
            own_lines.clear()
            yield Record(number, cells, has_open_quote, is_unterminated)
    except csv.Error:  # No cell is that long unless its quote stays open.
        yield Record(number + 1, [], has_open_quote=True, is_unterminated=True)


def _is_well_quoted(lines: list[str], separator: str) -> bool:
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return False
    return True
