"""Takes apart cells that hold lists, and recognises what a cell holds."""

import re

from search.identifiers.code_forms import is_gtin
from search.sources.files import PICTURE_SUFFIXES

PICTURE_EXTENSION = f"(?:{'|'.join(map(re.escape, PICTURE_SUFFIXES))})"
PICTURE_REFERENCE = re.compile(rf"{PICTURE_EXTENSION}(?:$|[?#,;|\s])", re.I)
LINK_START = r"(?:https?://|//\w|www\.)"
LINK = re.compile(LINK_START, re.I)
LIST_SIGN = re.compile(r"[,;|\s]")
# A link or a file's name may have separators of its own. So one counts only before a link, or
# between two pictures' names.
BEFORE_LINK = re.compile(rf"[,;|\s](?={LINK_START})", re.I)
BETWEEN_NAMES = re.compile(
    rf"({PICTURE_EXTENSION}(?:\?[^,;|\s]*)?)[,;|\s]+(?=.{{1,500}}?{PICTURE_EXTENSION})", re.I
)
# As in a JSON list, a formula, or Airtable's `name (link)`.
WRAPPED_LINK = re.compile(r"""["'(](https?://[^\s"']+?)["')](?=[\s,;)\]]|$)""")
CODE_KIND = re.compile(r"^(?:ean|upc|gtin|isbn|asin|jan|ns-pid)[-\d]*:\s*", re.I)
ONE_CODE = re.compile(r"[\w/-]+")
NUMBERS = re.compile(r"\d{8,14}(?:[,\s]+\d{8,14})+")
# A spreadsheet shows a long number like this, and saves it so.
EXPONENT = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d\d")
# Opened again and formatted as a number, it has these zeros. A weight label's number, which
# begins with a 2, has them rightly.
ZEROED = re.compile(r"[13-9]\d{5}0{6,8}")


def references(cell: str) -> list[str]:
    """The links or paths in a cell."""
    if WRAPPED_LINK.search(cell):
        return WRAPPED_LINK.findall(cell)
    if not LIST_SIGN.search(cell):
        return [cell]
    lines = BETWEEN_NAMES.sub("\\1\n", BEFORE_LINK.sub("\n", cell))
    return [reference for line in lines.splitlines() if (reference := line.strip(",;| \t"))]


def codes(cell: str) -> list[str]:
    """A comma parts only barcodes, since a part number such as BC547,112 may have one."""
    if ONE_CODE.fullmatch(cell):
        return [cell]
    parts = (as_text(part.strip()).lstrip("'") for part in re.split(r"(?<!\\);|[|\n]", cell))
    bare = (
        _without_fraction(CODE_KIND.sub("", part).replace("\\;", ";")) for part in parts if part
    )
    return [
        code
        for part in bare
        for code in (re.findall(r"\d+", part) if NUMBERS.fullmatch(part) else [part])
    ]


def as_text(cell: str) -> str:
    """`="007"`, like a leading apostrophe, keeps a spreadsheet from reading a number."""
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _without_fraction(code: str) -> str:
    """A program that took the column for numbers writes 96385074.0."""
    return code[:-2] if re.fullmatch(r"\d{8,}[.,]0", code) else code


def is_rounded_key(key: str) -> bool:
    return "+" in key and bool(EXPONENT.fullmatch(key))


def is_rounded_code(code: str) -> bool:
    return is_rounded_key(code) or (bool(ZEROED.fullmatch(code)) and not is_gtin(code))


def names_a_picture(cell: str) -> bool:
    return bool(PICTURE_REFERENCE.search(cell[:2000])) and "<" not in cell


def is_link(cell: str) -> bool:
    return bool(LINK.match(cell))


def is_barcode(cell: str) -> bool:
    """Eight digits are as likely a date."""
    return len(cell) >= 12 and is_gtin(cell)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"\d[\d.,]*", cell))
