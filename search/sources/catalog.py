"""Recognises a catalogue's source, and lists its products and pictures."""

import zipfile
from pathlib import Path

from search.errors import InputError
from search.sources import datasets, exports, feeds
from search.sources.files import Archive, File, Files, Folder, local_file
from search.sources.folders import Grouping, from_folders
from search.sources.listing import Listing
from search.sources.tables import TABLE_SUFFIXES, UnknownTableError, find_table

FEED_SUFFIXES = (".xml", ".rss", ".atom")
MAX_LOOSE_TEXTS = 20


def read_path(path: Path, grouping: Grouping = "suffix") -> Listing:
    """A folder, a zip archive, a manifest or an export on this machine."""
    if path.is_dir():
        return read_files(Folder(path), grouping)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    if suffix == ".zip" or (suffix != ".xlsx" and zipfile.is_zipfile(path)):
        return read_files(Archive(path, str(path)), grouping)
    return datasets.from_list(local_file(path)) or _from_table(local_file(path))


def read_files(files: Files, grouping: Grouping = "suffix") -> Listing:
    """By the manifest among the files if there is one, else by their folders and names."""
    names = files.names()
    if known := datasets.recognised(files, names):
        return known
    tables = [name for name in names if name.lower().endswith(TABLE_SUFFIXES)]
    # Many of these would be notes on each picture, and not a feed.
    texts = [name for name in names if name.lower().endswith((".txt", *FEED_SUFFIXES))]
    tables += texts if len(texts) <= MAX_LOOSE_TEXTS else []
    manifests, unused = {}, []
    for name in tables:
        try:
            manifests[name] = _from_table(File(files, name))
        except UnknownTableError as error:
            unused.append(str(error))
    if len(manifests) > 1:
        raise InputError(
            f"{files.label} holds several manifests ({', '.join(manifests)}); keep one"
        )
    for listing in manifests.values():
        return listing
    listing = from_folders(files, [name for name in names if name not in tables], grouping)
    listing.left_out[:0] = unused
    return listing


def _from_table(file: File) -> Listing:
    if file.name.lower().endswith(FEED_SUFFIXES):
        return exports.merchant(file, feeds.read_feed(file))
    try:
        found, rows = find_table(file, [columns for columns, _ in exports.READERS])
    except UnknownTableError:
        if listing := exports.vision_product_search(file):
            return listing
        raise
    if any(row["query"] for row in rows):
        raise UnknownTableError(f"{file.name}: a query set, since it has the column query")
    return exports.READERS[found][1](file, rows)
