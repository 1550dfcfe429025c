"""Recognises a catalogue's source, and lists its products and pictures."""

import io
import posixpath
import zipfile
from pathlib import Path
from typing import IO

from search.errors import InputError
from search.sources import datasets
from search.sources.choices import Choices, NotATableError, UnclearError
from search.sources.files import PICTURE_SUFFIXES, Archive, File, Files, Folder, Single, local_file
from search.sources.folders import from_folders
from search.sources.listing import Listing
from search.sources.products.locating import Locator
from search.sources.products.reading import read_products
from search.sources.roles import Role, meaning_of
from search.sources.tables.opening import (
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    WORKBOOK_SUFFIXES,
    has_suffix,
)

# More text files than this are notes on each picture, and not a feed.
MAX_LOOSE_TEXTS = 20
NO_CHOICES = Choices()


def read_path(path: Path, choices: Choices = NO_CHOICES) -> Listing:
    """A folder, a zip archive, a manifest or an export on this machine."""
    if path.is_dir():
        return read_files(Folder(path), choices, path.resolve().name)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".zip" or _is_archive(path, path.name):
        return read_archive(path, str(path), choices)
    file = local_file(path)
    return datasets.from_list(file) or read_products(file, choices, Locator(file, choices.base_url))


def read_download(data: bytes, label: str, url: str, choices: Choices) -> Listing:
    """A table or a zip archive that came from this URL."""
    if _is_archive(io.BytesIO(data), label):
        return read_archive(io.BytesIO(data), label, choices)
    file = File(Single(label, lambda: io.BytesIO(data)), label)
    return read_products(file, choices, Locator(file, choices.base_url, url))


def read_archive(file: Path | IO[bytes], label: str, choices: Choices = NO_CHOICES) -> Listing:
    archive = Archive(file, label, choices.name_encoding)
    if choices.encoding and not (choices.name_encoding or _tables(archive.names())):
        archive = Archive(file, label, choices.encoding)  # Only the names can be meant.
    listing = read_files(archive, choices, Path(label).name.removesuffix(".zip"))
    listing.guesses[:0] = archive.guesses
    return listing


def read_files(files: Files, choices: Choices, own_name: str) -> Listing:
    """By the table among the files if that names pictures, else by their folders and names."""
    names = files.names()
    if known := datasets.recognised(files, names):
        return known
    tables = _tables(names)
    others = [name for name in names if name not in tables]
    has_pictures = any(name.lower().endswith(PICTURE_SUFFIXES) for name in others)
    read, unread = dict[str, Listing](), Listing()
    for name in tables:
        file = File(files, name)
        try:
            read[name] = read_products(file, choices, Locator(file, choices.base_url, "", others))
        except InputError as error:
            if (len(tables) == 1 and not has_pictures) or _needs_an_answer(error, name, others):
                raise
            unread.left_out.append(str(error))
            # It may have been the list of products, so a sync must not go by the rest alone.
            if has_suffix(name, TABLE_SUFFIXES) and not isinstance(
                error, NotATableError | UnclearError
            ):
                unread.in_doubt.add("")

    manifests = [name for name, listing in read.items() if listing.entries]
    if len(manifests) > 1:
        raise InputError(
            f"{files.label} holds several manifests ({', '.join(manifests)}); keep one"
        )
    if manifests or (len(read) == 1 and not has_pictures):
        name = (manifests or list(read))[0]
        listing = read.pop(name)
        listing.left_out += _not_named(listing, files, others, name)
    else:
        known_keys = (entry.product for table in read.values() for entry in table.without_picture)
        listing = from_folders(files, others, choices, own_name, known_keys)
        listing.in_doubt |= unread.in_doubt
        _describe(listing, read)
    listing.left_out[:0] = unread.left_out + [
        f"{name}: a table without pictures, which can be imported by itself" for name in read
    ]
    return listing


def _is_archive(file: Path | IO[bytes], name: str) -> bool:
    """A workbook is a zip too."""
    if has_suffix(name, WORKBOOK_SUFFIXES) or not zipfile.is_zipfile(file):
        return False
    return Archive(file, name).find("xl/workbook.xml") is None


def _tables(names: list[str]) -> list[str]:
    tables = [name for name in names if has_suffix(name, TABLE_SUFFIXES)]
    texts = [name for name in names if has_suffix(name, TEXT_SUFFIXES)]
    return tables + (texts if len(texts) <= MAX_LOOSE_TEXTS else [])


def _needs_an_answer(error: InputError, table: str, others: list[str]) -> bool:
    """Whether it asks about the list of products. A side file never stops an import."""
    if not (isinstance(error, UnclearError) and has_suffix(table, TABLE_SUFFIXES)):
        return False
    titles = [column.title for column in error.table.columns if column.role == Role.PICTURES]
    if len({posixpath.dirname(name) for name in others}) > 1:  # The folders may be the products.
        return any(meaning_of(title) == (Role.PICTURES, 0) for title in titles)
    return bool(titles)


def _not_named(listing: Listing, files: Files, names: list[str], table: str) -> list[str]:
    used = (entry.file for entry in listing.entries)
    named = {posixpath.normpath(file.name) for file in used if isinstance(file, File)}
    return [
        f"{File(files, name).label}: {table} does not name it"
        for name in names
        if name not in named
    ]


def _describe(pictures: Listing, tables: dict[str, Listing]) -> None:
    """Add the details from each table that has some of these products, and take it off the list."""
    keys = {entry.product for entry in pictures.entries}
    for name, table in list(tables.items()):
        if any(entry.product in keys for entry in table.without_picture):
            pictures.kind += f", described by {name}"
            pictures.without_picture += table.without_picture
            pictures.tables += table.tables
            pictures.fields |= table.fields
            pictures.spoilt |= table.spoilt
            pictures.left_out += table.left_out
            pictures.in_doubt |= table.in_doubt
            pictures.guesses += table.guesses
            pictures.remarks += table.remarks
            del tables[name]
