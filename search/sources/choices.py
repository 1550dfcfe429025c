"""What a person may decide about how a source is read, and what the reader tells them back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from search.errors import InputError
from search.sources.roles import Role

# What a column's role rests on. An unclear one is being asked about.
Basis = Literal["title", "cells", "choice", "unclear"]


@dataclass(frozen=True)
class Choices:
    """An empty field leaves the decision to the reader."""

    # The key's column, and the roles of others. Titles are in folded case.
    key: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    # Of a table's text and of the names in a zip. They apply where those are not Unicode.
    encoding: str = ""
    name_encoding: str = ""
    # Paths that lead to no file are links under this address.
    base_url: str = ""
    # Whether a loose file's name may end in a view's, or is all the product's.
    grouping: Literal["suffix", "file"] = "suffix"
    top_folder: Literal["", "category", "wrapping", "product"] = ""


class Guess(NamedTuple):
    """Something that the source does not state, with the field of `Choices` that overrules it."""

    choice: str
    value: str
    sentence: str


@dataclass
class ShownColumn:
    title: str
    role: Role
    basis: Basis
    samples: list[str]


@dataclass
class ShownTable:
    """How a table was understood."""

    name: str
    columns: list[ShownColumn]


class NotATableError(InputError):
    """The file holds no table of the kind that was asked for."""


class UnclearError(InputError):
    """A question about a table's columns that only a person can answer."""

    def __init__(
        self, table: ShownTable, question: str, role: Role, candidates: Sequence[str]
    ) -> None:
        example = candidates[0] if len(candidates) == 1 else "TITLE"
        self.guesses: Sequence[Guess] = ()
        self.table, self.question = table, f"{table.name}: {question}"
        super().__init__(f'{self.question} Add --column "{role}={example}".')
