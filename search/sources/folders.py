"""Groups pictures into products by their folders, and loose ones by their names."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from search.errors import InputError
from search.images import is_picture
from search.sources.choices import Choices, Guess
from search.sources.files import PICTURE_SUFFIXES, File, Files
from search.sources.listing import Entry, Listing, ProductFolder
from search.sources.roles import folded

Folders = tuple[str, ...]

TOP_FOLDERS = {"category": "a category", "wrapping": "a mere wrapping", "product": "one product"}
ARCHIVE_SUFFIXES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".gz")
SIDES = "front|back|rear|left|right|top|bottom|side|main|alt|detail|angle|view"
AMAZON = r"MAIN|PT\d\d|FRNT|BACK|LEFT|RGHT|TOPP|BOTT|SIDE"
VIEW_SUFFIX = re.compile(
    rf"(?P<key>.+?)(?:\.(?:{AMAZON})|[-_ ](?:{SIDES})[-_ ]?\d{{0,2}}"
    r"|(?:[-_ ]| ?\()(?P<number>\d{1,2})\)?)",
    re.IGNORECASE,
)
SIDE_NAME = re.compile(rf"({SIDES})[-_ ]?\d{{0,2}}", re.IGNORECASE)
# A picture with such a name is one of several of its folder's product.
VIEW_NAME = re.compile(rf"{SIDE_NAME.pattern}|\d{{1,2}}|(img|dsc|dscn|pxl)[-_]?[\d_]+", re.I)
# A folder with such a name holds more pictures of the product in whose folder it lies.
VIEW_FOLDER = re.compile(
    r"(detail\w*|close[-_ ]?up|extra|thumb|thumbnail|original|image|photo|picture|pic|img|view)s?"
    r"|angles?|front|back|rear|side|more|gallery|raw|hi[-_ ]?res|lifestyle|360",
    re.IGNORECASE,
)
# A top folder with such a word in its name only wraps the others.
WRAPPING = re.compile(
    r"(\b|_)(photo|foto|picture|pic|image|img|bilder|product|produkte|item|export|catalog"
    r"|catalogue|shop|store|data|dataset|file|folder|upload|archive|backup|wrap|wrapper|wrapping"
    r"|all|new|media|train|test|source|root|top)s?(\b|_)",
    re.IGNORECASE,
)


def from_folders(
    files: Files, names: list[str], choices: Choices, own_name: str, known_keys: Iterable[str] = ()
) -> Listing:
    """`product/picture`, `category/product/picture`, or loose pictures.

    A folder or a file that is named like one of the `known_keys` is that product.
    """
    listing, spelled = Listing(), {folded(key): key for key in known_keys}
    paths = _usable_paths(files, names, listing)
    pictures = {name: path for name, path in paths.items() if _holds_picture(File(files, name))}
    homes = _product_folders(pictures, listing)
    full = {name: homes.get(path.parts[:-1], path.parts[:-1]) for name, path in paths.items()}

    stems = [path.stem for path in pictures.values()]
    tops = {full[name][:1] for name in pictures}
    depth = max((len(full[name]) for name in pictures), default=0)
    top, meaning = "".join(*tops) if len(tops) == 1 else "", ""
    if top:
        meaning = choices.top_folder or _top_meaning(top, depth, stems, spelled)
        listing.guesses += _top_guess(top, meaning, depth)
    is_wrapped = meaning in {"category", "wrapping"}
    folders = {name: parts[is_wrapped:] for name, parts in full.items()}
    if meaning == "product":
        folders = full = {name: parts[:1] for name, parts in full.items()}
    elif not depth and choices.grouping == "suffix" and _are_views(stems):
        folders = dict.fromkeys(paths, (own_name,))
    category = top if meaning == "category" else ""

    loose = [paths[name].stem for name in pictures if not folders[name]]
    guessed = _without_view_suffix(stem for stem in loose if folded(stem) not in spelled)
    keys = guessed if choices.grouping == "suffix" else {}
    places = {name: folders[name] or (keys.get(p.stem, p.stem),) for name, p in paths.items()}

    # `hats/red` and `shoes/red` are two products, so those keep their whole path as the key.
    namesakes = defaultdict(set)
    for name in pictures:
        namesakes[places[name][-1]].add(places[name])
    for name, place in places.items():
        key = "/".join(place) if len(namesakes[place[-1]]) > 1 else place[-1]
        key = spelled.get(folded(key), key)
        own_category = place[-2] if len(place) > 1 else category
        listing.entries.append(
            Entry(key, File(files, name), own_category, is_stray=name not in pictures)
        )
        if folders[name] and full[name]:
            listing.folders[key] = ProductFolder(full[name], is_wrapped)
    by_name = "pictures grouped by name" if keys else "one picture for each product"
    listing.kind = by_name if len(loose) > len(pictures) / 2 else "a folder for each product"
    listing.is_grouped_by_name = bool(guessed) or (not depth and _are_views(stems))
    return listing


def _usable_paths(files: Files, names: list[str], listing: Listing) -> dict[str, PurePosixPath]:
    paths = {}
    for name in names:
        path = PurePosixPath(File(files, name).label)
        if path.stem.upper().endswith(".SWCH"):
            listing.left_out.append(f"{path}: a colour swatch, not a view")
        elif path.suffix.lower() in ARCHIVE_SUFFIXES:
            listing.left_out.append(f"{path}: an archive inside the source; unpack it first")
        else:
            paths[name] = path
    return paths


def _holds_picture(file: File) -> bool:
    if file.name.lower().endswith(PICTURE_SUFFIXES):
        return True
    try:
        with file.opened() as stream:
            return is_picture(stream)
    except InputError:  # Its cause is reported when it is read.
        return False


def _product_folders(
    pictures: Mapping[str, PurePosixPath], listing: Listing
) -> dict[Folders, Folders]:
    """For each folder such as `Lime/details`, the folder of the product that it is part of."""
    stems, children = defaultdict(list), defaultdict(set)
    for path in pictures.values():
        folder = path.parts[:-1]
        stems[folder].append(path.stem)
        for depth in range(len(folder)):
            children[folder[:depth]].add(folder[depth])

    def is_part_of(parent: Folders, name: str) -> bool:
        if not parent:  # As in `front/A.jpg` and `back/A.jpg`.
            return len(children[()]) > 1 and all(map(SIDE_NAME.fullmatch, children[()]))
        if parent not in stems:
            return all(map(VIEW_FOLDER.fullmatch, children[parent]))
        if not all(map(VIEW_NAME.fullmatch, stems[parent])):
            return bool(VIEW_FOLDER.fullmatch(name))
        is_view = VIEW_FOLDER.fullmatch(name) or SIDE_NAME.fullmatch(name)
        return bool(is_view) or len(children[parent]) == 1

    homes = {}
    for folder in stems:
        home = folder
        while home and is_part_of(home[:-1], home[-1]):
            home = homes[folder] = home[:-1]
    if homes:
        folder, home = next(iter(homes.items()))
        listing.remarks.append(
            f"Folders that were taken for part of the folder above them: {len(homes)}, such as "
            f"{'/'.join(folder)} for {'/'.join(home) or 'the source'}"
        )
    return homes


def _top_meaning(name: str, depth: int, stems: list[str], known_keys: Collection[str]) -> str:
    """What the one folder is that holds all the pictures."""
    if depth > 1:
        is_wrapping = depth > 2 or WRAPPING.search(name) or re.search(r"\d", name)
        return "wrapping" if is_wrapping else "category"
    is_general = WRAPPING.search(name) and not WRAPPING.sub("", name).strip(" _-")
    has_products = _are_flat_files(stems) or any(folded(stem) in known_keys for stem in stems)
    is_named_apart = is_general and not all(map(VIEW_NAME.fullmatch, stems))
    return "wrapping" if has_products or is_named_apart else "product"


def _top_guess(name: str, meaning: str, depth: int) -> list[Guess]:
    """Above categories, it can only wrap them."""
    sentence = f"The top folder {name!r} was taken for {TOP_FOLDERS[meaning]}."
    return [] if depth > 2 and meaning == "wrapping" else [Guess("top_folder", meaning, sentence)]


def _are_views(stems: list[str]) -> bool:
    """Whether loose pictures, such as `front` and `back`, all show one product."""
    return any(map(SIDE_NAME.fullmatch, stems)) and all(map(VIEW_NAME.fullmatch, stems))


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
