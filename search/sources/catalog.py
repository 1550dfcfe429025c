"""Recognises a catalogue's source, and lists its products and pictures."""

import re
import zipfile
from collections import defaultdict
from pathlib import Path, PurePosixPath

from search.errors import InputError
from search.sources.files import Archive, File, Files, Folder, local_file
from search.sources.listing import Entry, Listing
from search.sources.tables import TABLE_SUFFIXES, MissingColumnsError, Row, read_table

MANIFEST_COLUMNS = {"product": ("product", "sku", "id"), "image": ("image",)}
CALTECH = re.compile(r"(?P<category>(\d{3})\.[^/]+)/(?P<object>\2_\d{4})\.jpg$")
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tif", ".tiff", ".gif", ".bmp"),
)


def read_path(path: Path) -> Listing:
    """A folder, a zip archive or a manifest on this machine."""
    if path.is_dir():
        return read_files(Folder(path))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    suffix = path.suffix.lower()
    if suffix == ".zip" or (suffix != ".xlsx" and zipfile.is_zipfile(path)):
        return read_files(Archive(path, str(path)))
    manifest = local_file(path)
    return _from_manifest(manifest, read_table(manifest, MANIFEST_COLUMNS))


def read_files(files: Files) -> Listing:
    """By the manifest among the files if there is one, else by their folders."""
    names = files.names()
    tables = [name for name in names if name.lower().endswith(TABLE_SUFFIXES)]
    manifests, unused = {}, []
    for name in tables:
        try:
            rows = read_table(File(files, name), MANIFEST_COLUMNS)
        except MissingColumnsError as error:
            unused.append(str(error))
        else:
            if not any(row["query"] for row in rows):
                manifests[name] = rows
    if len(manifests) > 1:
        raise InputError(
            f"{files.label} holds several manifests ({', '.join(manifests)}); keep one"
        )
    for name, rows in manifests.items():
        return _from_manifest(File(files, name), rows)
    return Listing(_from_folders(files, [name for name in names if name not in tables]), unused)


def _from_manifest(manifest: File, rows: list[Row]) -> Listing:
    listing = Listing()
    for row in rows:
        cells = dict(row.cells)
        product, image, category, name = (
            cells.pop(column, "") for column in ("product", "image", "category", "name")
        )
        if row.fault or not (product and image):
            cause = row.fault or f"no {'image' if product else 'product'}"
            listing.left_out.append(f"{row.place}: {cause}")
        else:
            listing.entries.append(Entry(product, manifest.beside(image), category, name, cells))
    return listing


def _from_folders(files: Files, names: list[str]) -> list[Entry]:
    """`product/picture` or `category/product/picture`. A loose picture is a product by itself."""
    paths = {name: PurePosixPath(File(files, name).label) for name in names}
    objects = {name: one for name, path in paths.items() if (one := CALTECH.search(str(path)))}
    if len(objects) > len(paths) / 2:
        # Each of its pictures is an object of its own. Its last class is background clutter.
        return [
            Entry(one["object"], File(files, name), one["category"])
            for name, one in objects.items()
            if one["category"] != "257.clutter"
        ]
    pictures = [path for path in paths.values() if path.suffix.lower() in PICTURE_SUFFIXES]
    is_wrapped = len({path.parts[0] for path in pictures}) == 1 and any(
        len(path.parts) > 2 for path in pictures
    )
    places = {name: path.parts[is_wrapped:-1] or (path.stem,) for name, path in paths.items()}
    # `hats/red` and `shoes/red` are two products, so those keep their whole path as the key.
    namesakes = defaultdict(set)
    for name, place in places.items():
        if paths[name].suffix.lower() in PICTURE_SUFFIXES:
            namesakes[place[-1]].add(place)
    return [
        Entry(
            product="/".join(place) if len(namesakes[place[-1]]) > 1 else place[-1],
            file=File(files, name),
            category=place[-2] if len(place) > 1 else "",
        )
        for name, place in places.items()
    ]
