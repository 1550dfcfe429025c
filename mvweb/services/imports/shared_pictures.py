"""Finds the pictures of a source that several products share, or that look like placeholders."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from mvweb.services.imports.listed import Listed
from mvweb.services.imports.staging import Outcome

NAMED_HOLDERS = 5
PLACEHOLDER_CATEGORIES = 3
# For a name in lower case. Each branch begins with a letter, which makes the search fast.
PLACEHOLDER_NAME = re.compile(r"placeholder|n(?<!\wn)o.?(image|photo|picture)|coming.?soon")


def names_a_placeholder(file_name: str) -> bool:
    return PLACEHOLDER_NAME.search(file_name.lower()) is not None


class SharedPictures:
    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        # Sorted hashes show the repeats in a fraction of the memory that counting would take.
        hashes = np.fromiter(map(hash, outcomes), np.int64, len(outcomes))
        hashes.sort()
        self._repeated = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
        # By digest: each holder's name for the picture, and the holders' categories.
        self._names: dict[str, dict[str, str]] = defaultdict(dict)
        self._categories: dict[str, set[str]] = defaultdict(set)

    def add(self, key: str, product: Listed) -> None:
        for picture in product.pictures:
            if hash(picture.digest) in self._repeated or names_a_placeholder(picture.file_name):
                self._names[picture.digest][key] = picture.file_name
                self._categories[picture.digest].add(product.details.category)

    def remarks(self) -> Iterator[str]:
        for digest, names in sorted(self._names.items(), key=lambda item: -len(item[1])):
            name, categories = next(iter(names.values())), self._categories[digest]
            keys = ", ".join(islice(names, NAMED_HOLDERS)) + ", ..." * (len(names) > NAMED_HOLDERS)
            if names_a_placeholder(name) or len(categories) >= PLACEHOLDER_CATEGORIES:
                yield f"Probably a placeholder: {name}, for {len(names)} of the products ({keys})"
            elif len(names) > 1:
                yield f"Shared picture: {name}, by {len(names)} products ({keys})"
