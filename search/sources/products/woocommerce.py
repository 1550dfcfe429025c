"""Gives a translated WooCommerce export its English titles.

WooCommerce translates every title, but neither the order of its columns nor a row's type.
"""

import re
from collections.abc import Callable
from itertools import groupby

from search.sources.products import cells
from search.sources.products.platforms import WOOCOMMERCE
from search.sources.roles import Role, plain_title, role_of
from search.sources.tables.grid import Table

TYPES = re.compile(r"(simple|variable|variation|grouped|external)(, ?\w+)*")
# A full export's columns from the first, and from the weight on. Those between them vary.
FIRST = [
    "id",
    "type",
    "sku",
    "gtin",
    "name",
    "published",
    "",
    "",
    "short description",
    "description",
]
FROM_WEIGHT = [
    *[""] * 6,
    *("sale price", "regular price", "categories", "tags", "", "images", "", "", "parent"),
    *("", "", "", "external url"),
]
WEIGHT_POSITIONS = range(17, 20)
BY_ROLE = {
    Role.NAME: "name",
    Role.CATEGORY: "categories",
    Role.PICTURES: "images",
    Role.PRICE: "regular price",
    Role.DESCRIPTION: "description",
    Role.PUBLISHED: "published",
    Role.PARENT: "parent",
}
BY_WORD = {
    "gtin": r".*\b(gtin|ean)\b.*",
    "tags": "tags|etiquettes|etiquetas|etichette|schlagworter|taggar|tagi|метки|标签",
    "brands": "marken|marques|marcas|marchi|merken|marki|бренды|品牌",
}


def type_column(table: Table) -> int | None:
    """The column whose cells are WooCommerce's kinds of product. Plugins add a few more."""
    for column in range(len(table.titles)):
        if (kinds := table.values(column)) and sum(map(_is_type, kinds)) > len(kinds) / 2:
            return column
    return None


def english_titles(table: Table, kind: int) -> tuple[list[str], set[int]]:
    """The plain titles, and the columns that could be told only by their cells."""
    own = [plain_title(title) for title in table.titles]
    titles = [_by_title(title) for title in own]
    titles[kind] = "type"
    for column, title in {**_options(table, own), **_by_position(own, kind)}.items():
        if title and title not in titles:
            titles[column] = title
    guessed = _by_cells(table, titles, kind)
    return [title or original for title, original in zip(titles, own, strict=True)], guessed


def _is_type(cell: str) -> bool:
    return bool(TYPES.fullmatch(cell))


def _by_title(title: str) -> str:
    if title == "id" or any(re.fullmatch(pattern, title) for pattern in WOOCOMMERCE.columns):
        return title
    for english, pattern in BY_WORD.items():
        if re.fullmatch(pattern, title):
            return english
    return BY_ROLE.get(role_of(title), "sku" if role_of(title) == Role.CODES else "")


def _by_position(titles: list[str], kind: int) -> dict[int, str]:
    """A full export is known by its four measures in a row, each with its unit in brackets."""
    for weight in WEIGHT_POSITIONS if kind == 1 else ():
        if sum("(" in title for title in titles[weight : weight + 4]) == 4:
            has_gtin = _by_title(titles[3]).startswith("gtin")
            first = [title for title in FIRST if title != "gtin" or has_gtin]
            later = zip(range(weight, len(titles)), FROM_WEIGHT, strict=False)
            return dict(enumerate(first)) | dict(later)
    return {}


def _options(table: Table, titles: list[str]) -> dict[int, str]:
    """An attribute's columns all have its number, and begin with its name and its values."""

    def number_of(column: int) -> str:
        is_meta = ":" in titles[column]
        return "" if is_meta else "".join(re.findall(r"\d+", titles[column]))

    found = {}
    for number, group in groupby(range(len(titles)), number_of):
        columns = list(group)
        # A download's columns are numbered too, and the last of its three is a link.
        if len(columns) > 2 and any(map(cells.is_link, table.values(columns[2]))):
            columns = columns[3:]
        if number and len(columns) > 1:
            found[columns[0]] = f"attribute {number} name"
            found[columns[1]] = f"attribute {number} value(s)"
    return found


def _by_cells(table: Table, titles: list[str], kind: int) -> set[int]:
    """Fill in what is still missing from an export of some columns, in an unknown language."""
    guessed = set()

    def name(title: str, columns: range, fits: Callable[[str], object]) -> int | None:
        """The column with that title, which is the first free one that fits if none has it yet."""
        for column in () if title in titles else columns:
            if not titles[column] and (values := table.values(column)) and all(map(fits, values)):
                titles[column] = title
                guessed.add(column)
                break
        return titles.index(title) if title in titles else None

    end = len(titles)
    name("id", range(kind), str.isdigit)
    images = name("images", range(kind, end), cells.names_a_picture) or end
    published = name(
        "published", range(kind, min(kind + 5, images)), {"1", "0", "-1", "'-1", "2"}.__contains__
    )
    # The SKU and the name are the first texts after the type, and only a name has spaces.
    texts = range(kind, published or min(kind + 4, images))
    name("sku", texts[:2], lambda cell: " " not in cell and not cell.isalpha())
    name("name", texts, lambda cell: not cells.is_number(cell))
    price = name("regular price", range(images - 1, texts.stop - 1, -1), cells.is_number)
    name("categories", range(price or images - 1, images), lambda cell: not cells.is_number(cell))
    keys = {key for at, title in enumerate(titles) if title == "sku" for key in table.values(at)}
    name("parent", range(images, end), lambda cell: cell in keys or cell.startswith("id:"))
    return guessed
