"""A file's rows as they stand, and the table that they make below their header."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

from search.errors import InputError
from search.sources.choices import Guess
from search.sources.files import File
from search.sources.roles import folded

HEADER_WITHIN = 30
# Roles that titles do not settle are judged by this many rows.
SAMPLE_ROWS = 200
MAX_COLUMNS = 2000

# Whether a cell is a title that the caller knows.
IsKnown = Callable[[str], bool]


class Record(NamedTuple):
    number: int
    cells: list[str]
    has_open_quote: bool = False
    # The file ends with it, and no line break follows.
    is_unterminated: bool = False


class Attachments(NamedTuple):
    """What a sheet has beside its cells' text. Rows count from 1, and columns from 0."""

    # By row and column.
    links: Mapping[tuple[int, int], str] = {}
    # By row: links, or keys of `files`.
    pictures: Mapping[int, Sequence[str]] = {}
    files: Mapping[str, File] = {}


@dataclass
class Grid:
    name: str
    head: list[Record]
    rest: Iterator[Record]
    # Only in text can a stray separator shift the cells, so only there is a wide row a fault.
    is_text: bool = False
    # A list is a column that repeats, and never one cell.
    has_whole_cells: bool = False
    attachments: Attachments = field(default_factory=Attachments)
    guesses: Sequence[Guess] = ()
    is_hidden: bool = False
    # The cells whose formula has no saved result, such as "C2".
    uncomputed: Sequence[str] = ()

    @classmethod
    def of(cls, name: str, records: Iterator[Record]) -> Grid:
        head = []
        for record in islice(records, HEADER_WITHIN + SAMPLE_ROWS):
            if any(islice(record.cells, MAX_COLUMNS, None)):
                raise InputError(f"{name}: over the limit of {MAX_COLUMNS:,} columns")
            head.append(record._replace(cells=record.cells[:MAX_COLUMNS]))
        return cls(name, head, records)

    def fit(self, is_known: IsKnown) -> tuple[int, int]:
        """How well its best row serves as a header."""
        return max((_fit(row, is_known) for row in self.head[:HEADER_WITHIN]), default=(0, 0))

    def header(self, is_known: IsKnown) -> int:
        """The position of that row."""
        fits = [_fit(row, is_known) for row in self.head[:HEADER_WITHIN]]
        return fits.index(max(fits)) if fits else 0


@dataclass
class Table:
    grid: Grid
    # As they are written. One may be empty, or stand twice.
    titles: list[str]
    sample: list[Record]
    rest: Iterator[Record]
    # What stands above the header.
    preamble: list[str]

    @classmethod
    def below(cls, grid: Grid, header: int) -> Table:
        titles = [title.strip() for title in grid.head[header].cells] if grid.head else []
        return cls.titled(grid, titles, header + 1, header)

    @classmethod
    def titled(cls, grid: Grid, titles: list[str], start: int, above: int) -> Table:
        """Its rows begin at `start`, and the first `above` rows are no part of it."""
        sample = grid.head[start:]
        if not grid.is_text:
            width = max((len(record.cells) for record in sample), default=0)
            titles = titles + [""] * (width - len(titles))
        preamble = [cell.strip() for record in grid.head[:above] for cell in record.cells]
        return cls(grid, titles, sample, grid.rest, list(filter(None, preamble)))

    @property
    def labels(self) -> list[str]:
        """A distinct title for each column."""
        seen, labels = Counter[str](), []
        for number, title in enumerate(self.titles, 1):
            label = " ".join(title.split()) or f"Column {number}"
            seen[folded(label)] += 1
            labels.append(label if (count := seen[folded(label)]) == 1 else f"{label} ({count})")
        return labels

    def records(self) -> Iterator[Record]:
        """They can be read once."""
        return chain(self.sample, self.rest)

    def values(self, column: int) -> list[str]:
        """The column's cells in the sample, without the empty ones."""
        rows = (record.cells for record in self.sample if not self.repeats_header(record))
        return [cell for cells in rows if column < len(cells) and (cell := cells[column].strip())]

    def repeats_header(self, record: Record) -> bool:
        """Exports that were pasted together have their header again."""
        cells = record.cells
        if len(cells) < 2 or cells[0].lower() != self.titles[0].lower():
            return False
        return list(map(folded, cells)) == list(map(folded, self.titles[: len(cells)]))

    def fault(self, record: Record) -> str:
        """Why the cells cannot be trusted, if they do not line up with the header."""
        if record.has_open_quote:
            return "a quotation mark is not closed, and hides the rows below it"
        if len(record.cells) > len(self.titles) and any(
            map(str.strip, record.cells[len(self.titles) :])
        ):
            return "more cells than the header has columns"
        return ""

    def place(self, number: int) -> str:
        return f"{self.grid.name}, {'item' if self.grid.has_whole_cells else 'row'} {number}"


def _fit(record: Record, is_known: IsKnown) -> tuple[int, int]:
    """A row of one cell is a heading, whatever it says."""
    filled = [cell for cell in record.cells if cell.strip()]
    return sum(map(is_known, filled)) if len(filled) > 1 else 0, len(filled)
