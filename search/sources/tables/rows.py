"""Rows by their columns' titles, for tables whose columns are fixed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from search.errors import InputError
from search.sources.choices import NotATableError
from search.sources.files import File
from search.sources.roles import folded
from search.sources.tables.grid import Table
from search.sources.tables.opening import grids


class Row(NamedTuple):
    place: str
    cells: dict[str, str]
    # Why the cells cannot be trusted, if they cannot.
    fault: str

    def cell(self, column: str) -> str:
        return self.cells.get(column, "")


def read_table(file: File, required: Sequence[str]) -> list[Row]:
    """The rows of every sheet that has these columns."""

    def is_required(title: str) -> bool:
        return folded(title) in required

    tables = [Table.below(grid, grid.header(is_required)) for grid in grids(file, is_required)]
    tables = [table for table in tables if {*required} <= {*map(folded, table.titles)}]
    if not tables:
        raise NotATableError(f"{file.label}: no header row with the columns {', '.join(required)}")
    for table in tables:
        if twice := [name for name in required if [*map(folded, table.titles)].count(name) > 1]:
            raise InputError(f"{table.grid.name}: the header has the column {twice[0]!r} twice")
    return [row for table in tables for row in rows_of(table)]


def rows_of(table: Table) -> Iterator[Row]:
    titles = list(map(folded, table.labels))
    for record in table.records():
        cells = dict(zip(titles, map(str.strip, record.cells), strict=False))
        fault = table.fault(record)
        if (fault or any(cells.values())) and not table.repeats_header(record):
            yield Row(table.place(record.number), cells, fault)
