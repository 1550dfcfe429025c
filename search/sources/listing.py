from dataclasses import dataclass, field
from typing import NamedTuple

from search.sources.files import File
from search.sources.tables import Row


class Link(NamedTuple):
    label: str  # The URL.


@dataclass(frozen=True)
class Entry:
    """One picture of one product. An empty field means that the source does not say."""

    product: str
    file: File | Link
    category: str = ""
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    # The part that shows the product: x, y, x, y, ... in pixels if integers, else in fractions.
    polygon: tuple[float, ...] = ()
    # Found beside the pictures, and probably not one.
    is_stray: bool = False


class ProductFolder(NamedTuple):
    """The folder that a product's key was taken from."""

    path: tuple[str, ...]
    # The source has one top folder, which may be a category or only wrap the others.
    is_wrapped: bool


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    # What rows that name no picture say of their products. Their `file` is the table.
    without_picture: list[Entry] = field(default_factory=list)
    # Each message names a file or a row, and the cause.
    left_out: list[str] = field(default_factory=list)
    kind: str = "pictures"
    # The products of the rows that were left out. An empty key means that it could be any.
    in_doubt: set[str] = field(default_factory=set)
    # Whether products were told apart by guessing from file names.
    is_grouped_by_name: bool = False
    # By key. Such a key is unique in this source only, so an import fits it to the catalogue.
    folders: dict[str, ProductFolder] = field(default_factory=dict)
    # Of a table. It shows whether the file was cut short.
    last_row: Row | None = None

    def leave_out(self, place: str, cause: str, product: str = "") -> None:
        self.left_out.append(naming_product(f"{place}: {cause}", product))
        self.in_doubt.add(product)


def naming_product(cause: str, product: str) -> str:
    return f"{cause} (product {product})" if product else cause


def located(manifest: File, reference: str) -> File | Link:
    is_link = reference.lower().startswith(("http://", "https://"))
    return Link(reference) if is_link else manifest.beside(reference)
