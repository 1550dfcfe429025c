"""Decides which product each of a source's folders is, so that keys stay and namesakes stay apart.

A folder's name is its product's key, but `Juice/Apple` and `Fruit/Apple` are two products, also
when they arrive in different imports.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from enum import IntEnum
from itertools import chain, count

from mvweb.models import Catalog
from mvweb.services.catalog import contents
from mvweb.services.catalog.contents import ProductState
from search.sources.listing import ProductFolder

Path = tuple[str, ...]


class Likeness(IntEnum):
    """How strongly a folder is tied to an existing product of the same name."""

    NONE = 0
    # They lie in different folders, of which one may only be a wrapping.
    DOUBTFUL = 1
    NAME = 2
    PICTURE = 3
    PATH = 4


def fit_keys(
    catalog: Catalog,
    folders: Mapping[str, ProductFolder],
    digests: Mapping[str, Collection[str]],
    is_sync: bool,
) -> tuple[dict[str, str], list[str]]:
    """The catalogue's key for each of the source's, and remarks on what had to be guessed.

    `digests` has the pictures of each of the source's products.
    """
    if not catalog.pk:
        return {}, []
    held_keys = set(catalog.products.values_list("key", flat=True))
    names = {folder.path[-1] for folder in folders.values()}
    namesakes: dict[str, dict[str, ProductState]] = defaultdict(dict)
    for key, state in contents.read(catalog, {k for k in held_keys if _name(k) in names}).items():
        namesakes[_name(key)][key] = state
    ties = [
        (_likeness(listed, folder, digests.get(listed, ()), key, state), listed, key)
        for listed, folder in folders.items()
        for key, state in namesakes[folder.path[-1]].items()
    ]
    # A product that has kept a picture under another top folder shows that both only wrap them.
    has_one_category = catalog.products.values("category").distinct()[:2].count() == 1
    is_rewrapped = is_sync or any(
        likeness == Likeness.PICTURE
        and (has_one_category or not namesakes[_name(key)][key].details.category)
        for likeness, _, key in ties
    )

    keys, remarks, taken = dict[str, str](), [], digests.keys() - folders.keys()
    for likeness, listed, key in sorted(ties, key=lambda tie: -tie[0]):
        if likeness == Likeness.NONE or listed in keys or key in taken:
            continue
        if likeness == Likeness.DOUBTFUL:
            # As for codes, a name with a digit is taken to identify one product.
            if not (is_rewrapped or re.search(r"\d", key)):
                continue
            remarks.append(f"{'/'.join(folders[listed].path)} was taken for the product {key}")
        keys[listed] = key
        taken.add(key)

    taken |= held_keys
    for listed in sorted(folders.keys() - keys.keys()):
        path = "/".join(folders[listed].path)
        choices = chain([listed, path], (f"{number}/{path}" for number in count(2)))
        keys[listed] = next(choice for choice in choices if choice not in taken)
        taken.add(keys[listed])
        if keys[listed] != listed:
            remarks.append(f"{path} is kept apart from the product {listed}, as {keys[listed]}")
    return keys, remarks


def _likeness(
    listed: str, folder: ProductFolder, digests: Collection[str], key: str, state: ProductState
) -> Likeness:
    path, category = folder.path, state.details.category
    unwrapped = path[folder.is_wrapped :]
    homes = _homes(key, state)
    if any(_is_same_path(home, path) or _is_same_path(home, unwrapped) for home in homes):
        return Likeness.PATH
    if not state.digests.isdisjoint(digests):
        return Likeness.PICTURE
    if key != listed:
        return Likeness.NONE
    has_no_parent = len(path) == 1 or all(len(home) == 1 for home in homes)
    if has_no_parent or (len(unwrapped) <= 2 and path[-2] == category):
        return Likeness.NAME
    return Likeness.DOUBTFUL if len(unwrapped) == 1 or not category else Likeness.NONE


def _homes(key: str, state: ProductState) -> set[Path]:
    """The folders that an existing product came from. None, if it came from a table."""
    folders = {
        tuple(picture.file_name.split("/")[:-1])
        for picture in state.pictures
        if "://" not in picture.file_name
    }
    homes = {folder for folder in folders if folder[-1:] == (_name(key),)}
    return homes | {tuple(key.split("/"))} if homes and "/" in key else homes


def _is_same_path(one: Path, other: Path) -> bool:
    """Whether one ends in the other, and they agree in more than the product's name."""
    shared = min(len(one), len(other))
    return shared > 1 and one[-shared:] == other[-shared:]


def _name(key: str) -> str:
    return key.rpartition("/")[2]
