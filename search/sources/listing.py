from dataclasses import dataclass, field

from search.sources.files import File


@dataclass(frozen=True)
class Entry:
    """One picture of one product. An empty field means that the source does not say."""

    product: str
    file: File
    category: str = ""
    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    # Each message names a file or a row, and the cause.
    left_out: list[str] = field(default_factory=list)
