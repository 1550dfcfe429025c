"""Groups pictures into products by their folders, and loose ones by their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Literal

from search.sources.files import File, Files
from search.sources.listing import Entry, Listing, ProductFolder

# Whether a loose file's name may end in a view's, or is all the product's.
Grouping = Literal["suffix", "file"]

PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tif", ".tiff", ".gif", ".bmp"),
)
SIDES = "front|back|rear|left|right|top|bottom|side|main|alt|detail|angle|view"
AMAZON = r"MAIN|PT\d\d|FRNT|BACK|LEFT|RGHT|TOPP|BOTT|SIDE"
VIEW_SUFFIX = re.compile(
    rf"(?P<key>.+?)(?:\.(?:{AMAZON})|[-_ ](?:{SIDES})[-_ ]?\d{{0,2}}"
    r"|(?:[-_ ]| ?\()(?P<number>\d{1,2})\)?)",
    re.IGNORECASE,
)


def from_folders(files: Files, names: list[str], grouping: Grouping) -> Listing:
    """`product/picture`, `category/product/picture`, or loose pictures."""
    paths = {name: PurePosixPath(File(files, name).label) for name in names}
    swatches = [name for name, path in paths.items() if path.stem.upper().endswith(".SWCH")]
    left_out = [f"{paths.pop(name)}: a colour swatch, not a view" for name in swatches]
    pictures = {name: p for name, p in paths.items() if p.suffix.lower() in PICTURE_SUFFIXES}

    tops = {path.parts[0] for path in pictures.values()}
    is_wrapped = len(tops) == 1 and (
        any(len(path.parts) > 2 for path in pictures.values())
        or _are_flat_files([path.stem for path in pictures.values()])
    )
    folders = {name: path.parts[is_wrapped:-1] for name, path in paths.items()}
    loose = [paths[name].stem for name in pictures if not folders[name]]
    guessed = _without_view_suffix(loose)
    keys = guessed if grouping == "suffix" else {}
    places = {name: folders[name] or (keys.get(p.stem, p.stem),) for name, p in paths.items()}

    # `hats/red` and `shoes/red` are two products, so those keep their whole path as the key.
    namesakes = defaultdict(set)
    for name in pictures:
        namesakes[places[name][-1]].add(places[name])
    entries = [
        Entry(
            product="/".join(place) if len(namesakes[place[-1]]) > 1 else place[-1],
            file=File(files, name),
            category=place[-2] if len(place) > 1 else "",
            is_stray=name not in pictures,
        )
        for name, place in places.items()
    ]
    product_folders = {
        entry.product: ProductFolder(paths[name].parts[:-1], is_wrapped)
        for name, entry in zip(places, entries, strict=True)
        if folders[name]
    }
    by_name = "pictures grouped by name" if keys else "one picture for each product"
    kind = by_name if len(loose) > len(pictures) / 2 else "a folder for each product"
    return Listing(
        entries,
        left_out=left_out,
        kind=kind,
        is_grouped_by_name=bool(guessed),
        folders=product_folders,
    )


def _are_flat_files(stems: list[str]) -> bool:
    """Else their one folder is a product."""
    keys = _without_view_suffix(stems)
    return len(set(keys.values())) > 1 and len(keys) > len(stems) / 2


def _without_view_suffix(stems: Iterable[str]) -> dict[str, str]:
    """Numbers are views only if they count from the start: M6-20 and M6-25 are two products."""
    found = {stem: VIEW_SUFFIX.fullmatch(stem) for stem in stems}
    keys = {
        one["key"] if one else stem
        for stem, one in found.items()
        if not (one and int(one["number"] or 0) > 1)
    }
    return {stem: one["key"] for stem, one in found.items() if one and one["key"] in keys}
