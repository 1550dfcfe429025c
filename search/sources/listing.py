from dataclasses import dataclass, field
from typing import NamedTuple

from search.sources.files import File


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


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    # Each message names a file or a row, and the cause.
    left_out: list[str] = field(default_factory=list)
    kind: str = "pictures"
    # The products of the rows that were left out. An empty key means that it could be any.
    in_doubt: set[str] = field(default_factory=set)
    # Whether products were told apart by guessing from file names.
    is_grouped_by_name: bool = False

    def leave_out(self, place: str, cause: str, product: str = "") -> None:
        self.left_out.append(f"{place}: {cause}")
        self.in_doubt.add(product)


def located(manifest: File, reference: str) -> File | Link:
    is_link = reference.lower().startswith(("http://", "https://"))
    return Link(reference) if is_link else manifest.beside(reference)
