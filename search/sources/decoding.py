"""Which encoding a table's text, or the names in a zip, are in."""

import re
from collections.abc import Mapping

import chardet

from search.errors import InputError
from search.sources.choices import Guess

UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
EAST_ASIAN = {
    "gb18030": "Simplified Chinese",
    "big5hkscs": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}
# By the field of `Choices`. Windows saves text in one family of code pages, and zips in another.
CODE_PAGES: Mapping[str, Mapping[str, str]] = {
    "encoding": {
        "cp1252": "Western European",
        "cp1250": "Central European",
        "cp1251": "Cyrillic",
        "cp1253": "Greek",
        "cp1254": "Turkish",
        "cp1255": "Hebrew",
        "cp1256": "Arabic",
        "cp1257": "Baltic",
        "cp874": "Thai",
        **EAST_ASIAN,
    },
    "name_encoding": {
        "cp850": "Western European",
        "cp852": "Central European",
        "cp866": "Cyrillic",
        "cp737": "Greek",
        "cp857": "Turkish",
        **EAST_ASIAN,
    },
}
# A word or two cannot tell the Latin code pages apart, so the commonest has this head start.
WESTERN_PRIOR = 1.5
EXAMPLE_BYTES = 400


def encoding_of(label: str, data: bytes, choice: str, chosen: str) -> tuple[str, list[Guess]]:
    """A codec, and a guess to show unless that is Unicode. The codec is empty for binary data."""
    pages = CODE_PAGES[choice]
    western = next(iter(pages))
    ranked = chardet.detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        compat_names=False,
        include_encodings=[*UNICODE, *pages],
    )
    best = max(
        ranked,
        key=lambda one: one["confidence"] * (WESTERN_PRIOR if one["encoding"] == western else 1),
    )
    found = best["encoding"] or ""
    if found in UNICODE or not (found or chosen):
        return found, []
    codec = chosen or found
    name = f"{pages[codec]} ({codec})" if codec in pages else codec
    what = "text" if choice == "encoding" else "file names"
    sentence = f"{label}: reading its {what} as {name} gives {_example(data, codec)!r}."
    return codec, [Guess(choice, codec, sentence)]


def require_codec(name: str) -> str:
    try:
        "text".encode(name)
    except LookupError, ValueError:
        known = ", ".join(CODE_PAGES["encoding"])
        raise InputError(f"{name!r} is not an encoding. Some are: {known}") from None
    return name


def _example(data: bytes, codec: str) -> str:
    """The first cell or name with a letter that depends on the encoding."""
    first = next((found.start() for found in re.finditer(rb"[\x80-\xff]", data)), 0)
    start = max(data.rfind(b"\n", 0, first) + 1, first - EXAMPLE_BYTES)
    cells = re.split(r'[;,\t|/"\r\n]', data[start : first + EXAMPLE_BYTES].decode(codec, "replace"))
    return next((cell[:60] for cell in cells if not cell.isascii()), "")
