"""Research data sets, in the layouts that their authors publish."""

import csv
import re
from collections import defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

from search.errors import InputError
from search.sources.files import File, Files
from search.sources.listing import Entry, Listing

CALTECH = re.compile(r"(?P<category>(\d{3})\.[^/]+)/(?P<object>\2_\d{4})\.jpg$")
STANFORD = re.compile(r"(^|/)Ebay_\w+\.txt$")
GROCERY, GROCERY_SPLITS = "the Grocery Store Dataset", ("train.txt", "val.txt", "test.txt")


class GroceryClass(NamedTuple):
    product: str
    category: str
    studio: File
    photos: list[File]

    def entries(self, files: list[File]) -> list[Entry]:
        name = self.product.replace("-", " ")
        return [Entry(self.product, file, self.category, name) for file in files]


def recognised(files: Files, names: list[str]) -> Listing | None:
    if classes := grocery_classes(files, names):
        found = grocery(classes, "train.txt")
        return Listing([e for c in found for e in c.entries([c.studio, *c.photos])], kind=GROCERY)
    if lists := [name for name in names if STANFORD.search(name)]:
        whole = [name for name in lists if name.endswith("Ebay_info.txt")]
        return _stanford([File(files, name) for name in whole or lists])
    objects = {name: one for name in names if (one := CALTECH.search(name))}
    if len(objects) <= len(names) / 2:
        return None
    listing = Listing(kind="Caltech-256, where each picture is an object")
    for name in names:
        if (one := objects.get(name)) and one["category"] != "257.clutter":
            listing.entries.append(Entry(one["object"], File(files, name), one["category"]))
        else:
            listing.left_out.append(f"{name}: {'background clutter' if one else 'a stray file'}")
    return listing


def from_list(file: File) -> Listing | None:
    """One part of a data set, by the file that lists it."""
    if STANFORD.search(file.name):
        return _stanford([file])
    classes = file.beside("classes.csv")
    if file.name not in (classes.name, *GROCERY_SPLITS) or not _is_grocery(classes):
        return None
    found = grocery(classes, "train.txt" if file == classes else file.name)
    entries = [e for c in found for e in c.entries([c.studio] if file == classes else c.photos)]
    return Listing(entries, kind=GROCERY)


def grocery_classes(files: Files, names: list[str]) -> File | None:
    found = (File(files, name) for name in names if name.rpartition("/")[2] == "classes.csv")
    return next(filter(_is_grocery, found), None)


def grocery(classes: File, split: str) -> list[GroceryClass]:
    photos = defaultdict(list)
    for path, number, *_ in _rows(classes.beside(split), 3):
        photos[number].append(classes.beside(path))
    return [
        GroceryClass(product, category, classes.beside(studio.lstrip("/")), photos[number])
        for product, number, category, _, studio, *_ in _rows(classes, 5)[1:]
    ]


def _is_grocery(classes: File) -> bool:
    return classes.exists() and classes.beside("train.txt").exists()


def _stanford(lists: list[File]) -> Listing:
    entries = [
        Entry(product, file.beside(path), PurePosixPath(path).parent.name.removesuffix("_final"))
        for file in lists
        for _, product, _, path, *_ in _rows(file, 4, " ")[1:]
    ]
    return Listing(entries, kind="Stanford Online Products")


def _rows(file: File, width: int, separator: str = ",") -> list[list[str]]:
    lines = filter(None, file.read().data.decode(errors="replace").splitlines())
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    for number, row in enumerate(rows, 1):
        if len(row) < width:
            raise InputError(f"{file.label}, row {number}: fewer than {width} cells")
    return rows
