"""What a source says of each product, together with what became of its pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from mvweb.services.catalog.contents import MAX_KEY, NO_DETAILS, Details, Picture
from mvweb.services.imports.staging import LONG_KEY, Outcome
from search.arrays import bounds_of
from search.sources.listing import Entry, Listing


@dataclass(slots=True)
class Listed:
    """What the source says of one product."""

    details: Details = NO_DETAILS
    pictures: list[Picture] = field(default_factory=list)
    # Why each of its other pictures was left out.
    failures: tuple[str, ...] = ()
    # A table has it, and names no picture for it.
    needs_photo: bool = False
    # A picture or a row of it could not be read, so a sync removes none of its pictures.
    is_in_doubt: bool = False
    # The source's only top folder, if the product lies right inside it.
    wrapping: str = ""

    @property
    def is_usable(self) -> bool:
        """Whether the source gives enough to create it."""
        return bool(self.pictures) or self.needs_photo

    @property
    def keeps_pictures(self) -> bool:
        return self.is_in_doubt or self.needs_photo


class ListedProducts(Mapping[str, Listed]):
    """A source's products by their keys, in its order.

    Each is put together when it is asked for, since holding all of them would double the memory
    that a large table takes.
    """

    def __init__(self, listing: Listing, outcomes: Sequence[Outcome], is_sync: bool) -> None:
        self.outcomes, self._listing, self._is_sync = outcomes, listing, is_sync
        self._numbers: dict[str, int] = {}
        entries = chain(listing.entries, listing.without_picture)
        owners = np.fromiter((self._number(entry.product) for entry in entries), np.int32)
        for key in sorted(listing.in_doubt - {""}):
            self._number(key)
        # The entries of the product with the number n are at positions[bounds[n] : bounds[n + 1]].
        # A position counts through `listing.entries`, and then on through `without_picture`.
        self._positions = np.argsort(owners, kind="stable").astype(np.int32)
        self._bounds = bounds_of(np.bincount(owners, minlength=len(self._numbers)))
        self._source_keys: dict[str, str] = {}

    def _number(self, key: str) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def rename(self, keys: Mapping[str, str]) -> None:
        """`keys` has the catalogue's key for some of the source's."""
        self._numbers = {keys.get(key, key): number for key, number in self._numbers.items()}
        self._source_keys = {new: old for old, new in keys.items()}

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __contains__(self, key: object) -> bool:
        return key in self._numbers

    def __getitem__(self, key: str) -> Listed:
        number, source_key = self._numbers[key], self._source_keys.get(key, key)
        listing = self._listing
        product = Listed(is_in_doubt=source_key in listing.in_doubt)
        for at in self._positions[self._bounds[number] : self._bounds[number + 1]].tolist():
            if at < len(listing.entries):
                self._add_picture(product, listing.entries[at], self.outcomes[at])
            else:
                _add_row(product, listing.without_picture[at - len(listing.entries)])
        if (folder := listing.folders.get(source_key)) and folder.is_wrapped:
            product.wrapping = folder.path[0]
        return product

    def _add_picture(self, product: Listed, entry: Entry, outcome: Outcome) -> None:
        stated = (entry.name, entry.category, entry.attributes)
        if product.details is NO_DETAILS:
            product.details = Details._make(stated)
        elif stated != product.details:  # The first entry that fills a field decides it.
            product.details = product.details.over(Details._make(stated))
        if isinstance(outcome, str):
            place = len(product.pictures) + 1  # In a new product it stays, which saves a copy.
            product.pictures.append(
                Picture(outcome, entry.file.label, entry.is_confirmed, self._is_sync, place)
            )
        else:
            product.failures += (str(outcome),)
            product.is_in_doubt |= not entry.is_stray


def _add_row(product: Listed, entry: Entry) -> None:
    """The row names no picture. Its table knows better than the folders that it describes."""
    product.details = Details(entry.name, entry.category, entry.attributes).over(product.details)
    if len(entry.product) > MAX_KEY:
        product.failures = (f"{entry.file.label}: {LONG_KEY}",)
    product.needs_photo = not (product.pictures or product.failures)
