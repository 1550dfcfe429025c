"""What an import did, or would do."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from mvweb.services.catalog.products import Details, Picture
from search.errors import InputError

EXAMPLES = 8
PLACEHOLDER_CATEGORIES = 3
PLACEHOLDER_NAME = re.compile(r"placeholder|\bno.?(image|photo|picture)|coming.?soon", re.I)


@dataclass
class Report:
    kind: str = ""
    is_grouped_by_name: bool = False
    products: int = 0
    # Some products, each with the names of its pictures.
    examples: list[tuple[str, list[str]]] = field(default_factory=list)
    new_products: list[str] = field(default_factory=list)
    changed_products: list[str] = field(default_factory=list)
    removed_products: list[str] = field(default_factory=list)
    new_views: int = 0
    known_views: int = 0
    removed_views: int = 0
    is_drastic: bool = False
    left_out: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        counts = {
            "New products": len(self.new_products),
            "New pictures": self.new_views,
            "Already there": self.known_views,
            "Left out": len(self.left_out),
        }
        rarer = {
            "Changed products": len(self.changed_products),
            "Removed products": len(self.removed_products),
            "Removed pictures": self.removed_views,
        }
        counts |= {name: count for name, count in rarer.items() if count}
        return " ".join(f"{name}: {count}." for name, count in counts.items())

    def require_pictures(self) -> None:
        if not self.new_views + self.known_views:
            example = f" ({self.left_out[0]})" if self.left_out else ""
            raise InputError(f"The source has no usable pictures{example}")

    def describe(self, pictures: Sequence[Picture], stated: Mapping[str, Details]) -> None:
        names = defaultdict(list)
        for picture in pictures:
            names[picture.product].append(picture.file_name.rpartition("/")[2])
        self.products = len(names)
        self.examples = [(key, names[key][:EXAMPLES]) for key in list(names)[:EXAMPLES]]
        self.remarks += _shared(pictures, stated)


def _shared(pictures: Sequence[Picture], stated: Mapping[str, Details]) -> Iterator[str]:
    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for product, digest, file_name in pictures:
        holders[digest][product] = file_name
    for own in sorted(holders.values(), key=len, reverse=True):
        name, keys = next(iter(own.values())), ", ".join(list(own)[:5]) + ", ..." * (len(own) > 5)
        categories = {stated[product].category for product in own}
        if PLACEHOLDER_NAME.search(name) or len(categories) >= PLACEHOLDER_CATEGORIES:
            yield f"Probably a placeholder: {name}, for {len(own)} of the products ({keys})"
        elif len(own) > 1:
            yield f"Shared picture: {name}, by {len(own)} products ({keys})"
