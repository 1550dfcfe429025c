"""What a source says: its products, their pictures, and all that could not be used."""

from dataclasses import dataclass, field
from typing import NamedTuple

from search.sources.choices import Guess, ShownTable
from search.sources.files import File


@dataclass(frozen=True, slots=True)
class Link:
    label: str  # The URL.


class BareLink(Link):
    """It was written without a scheme, so HTTP will do if its server does not speak HTTPS."""

    __slots__ = ()


@dataclass(slots=True)  # Freezing it would slow the reading of a large table.
class Entry:
    """One picture of one product. An empty field means that the source does not say."""

    product: str
    # A URL may stand for its `Link`, which saves a table of a million links a tenth of its memory.
    location: File | Link | str
    category: str = ""
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    # The part that shows the product: x, y, x, y, ... in pixels if integers, else in fractions.
    polygon: tuple[float, ...] = ()
    # Found beside the pictures, and probably not one.
    is_stray: bool = False
    # It came from a confirmed search, before its catalogue was exported.
    is_confirmed: bool = False

    @property
    def file(self) -> File | Link:
        return Link(self.location) if isinstance(self.location, str) else self.location


class ProductFolder(NamedTuple):
    """The folder that a product's key was taken from."""

    path: tuple[str, ...]
    # The source has one top folder, which may be a category or only wrap the others.
    is_wrapped: bool


class Ending(NamedTuple):
    """A text table's last row, which shows whether the file was cut short."""

    place: str
    # That of the last row that could be used.
    product: str
    # No line break follows it.
    is_unterminated: bool
    # It has fewer cells than the header has columns.
    is_short: bool
    # It was left out, or its product has no picture although the table has a column for them.
    is_wanting: bool


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    # What tables say of the products for which they name no picture. Their `file` is the table.
    without_picture: list[Entry] = field(default_factory=list)
    # Each message names a file or a row, and the cause.
    left_out: list[str] = field(default_factory=list)
    kind: str = "pictures"
    # The products of the rows that were left out. An empty key means that it could be any.
    in_doubt: set[str] = field(default_factory=set)
    # By product, the attributes whose cells could not be used.
    spoilt: dict[str, set[str]] = field(default_factory=dict)
    # "name", "category" and the attributes, as far as the tables have columns for them.
    fields: set[str] = field(default_factory=set)
    # Whether products were told apart by guessing from file names.
    is_grouped_by_name: bool = False
    # By key. Such a key is unique in this source only, so an import fits it to the catalogue.
    folders: dict[str, ProductFolder] = field(default_factory=dict)
    ending: Ending | None = None
    tables: list[ShownTable] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)
    # What else was understood in a particular way, or not used.
    remarks: list[str] = field(default_factory=list)

    def leave_out(self, place: str, cause: str, product: str = "") -> None:
        self.left_out.append(naming_product(f"{place}: {cause}", product))
        self.in_doubt.add(product)


def naming_product(cause: str, product: str) -> str:
    return f"{cause} (product {product})" if product else cause
