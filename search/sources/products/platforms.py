"""What each shop system's export looks like. Patterns match the whole of a `plain_title`."""

import csv
import html
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from search.sources.markup import plain_text
from search.sources.products import own_export
from search.sources.roles import MANIFEST_KEYS, YES, Role


class Form(Enum):
    """What a column does, if it does not simply hold its role's values."""

    PLAIN = auto()
    # An attribute's name, and in the next such column its value.
    OPTION_NAME = auto()
    OPTION_VALUE = auto()
    # The same, but both cells are lists: `Color:color:0, Size:select:1` and `Blue:0, M:1`.
    OPTION_VALUES = auto()
    # Its values are `name=value`.
    PAIRS = auto()
    # The place of the row's picture in the gallery.
    POSITION = auto()
    # Pictures that follow the gallery's.
    VARIANT_PICTURES = auto()
    # The row's kind. If there is such a column, only a "variation" has a parent.
    KIND = auto()
    # Its values are `sku=value` and `name=value`, and name the product's variants.
    VARIANTS = auto()
    # A row that fills it only translates the product's own row.
    STORE = auto()
    # If it is filled, the row's picture came from a confirmed search.
    CONFIRMED = auto()


class Use(NamedTuple):
    role: Role
    # The attribute's name, in which \1 stands for the pattern's group. By default it is the title.
    name: str = ""
    # From a cell to its values.
    read: Callable[[str], Sequence[str]] | None = None
    form: Form = Form.PLAIN


@dataclass(frozen=True)
class Platform:
    kind: str
    # A table is this platform's if it has a title for each of these.
    signs: Sequence[str] = ()
    # A row's key is the first of these columns that it fills.
    keys: Sequence[str] = ()
    # In order of precedence. Other columns are ignored. Without any, the common titles apply.
    columns: Mapping[str, Use] = field(default_factory=dict)
    # Undoes what the platform does to every cell.
    unescape: Callable[[str], str] | None = None
    # Whether a variant's row adds to its parent, and is no product of its own.
    merges_variants: bool = False
    # Where a shop's address has the pictures that the export gives as paths.
    picture_folder: str = ""
    # Where it has a product's page, before the key.
    page_folder: str = ""


def _text(cell: str) -> list[str]:
    return [html.unescape(cell)]


def _description(cell: str) -> list[str]:
    return [plain_text(cell)]


def _flag(cell: str) -> list[str]:
    return ["yes" if cell.casefold() in YES else "no"]


def _commas(cell: str) -> list[str]:
    """A backslash makes a comma part of its value."""
    values = re.split(r"(?<!\\),", html.unescape(cell))
    return [value.strip().replace("\\,", ",") for value in values]


def _deepest_first(paths: Sequence[str]) -> list[str]:
    return sorted(paths, key=lambda path: -path.count(" > "))


def _semicolons(cell: str) -> list[str]:
    return [value.strip() for value in cell.split(";")]


def _woo_description(cell: str) -> list[str]:
    return _description(re.sub(r"\\(\\?)n", lambda found: "\\n" if found[1] else "\n", cell))


def _woo_categories(cell: str) -> list[str]:
    return _deepest_first(_commas(cell))


def _magento_categories(cell: str) -> list[str]:
    """Each path begins with the shop's root. A comma before a space is part of a name."""
    paths = [re.split(r"(?<!\\)/", path) for path in re.split(",(?! )", html.unescape(cell))]
    below_root = [levels[len(levels) > 1 or levels == ["Default Category"] :] for levels in paths]
    return _deepest_first([" > ".join(levels).replace("\\/", "/") for levels in below_root])


def _magento_pictures(cell: str) -> list[str]:
    return [] if cell == "no_selection" else [cell]


def _magento_pairs(cell: str) -> list[str]:
    """As in `a=1,b=x|y` or `a="1",b="x"|"y"`. Commas in values are not escaped."""
    pairs = []
    for name, values in re.findall(r'(\w+)=((?:"(?:[^"]|"")*"\|?)+|.*?)(?=[,|]\w+=|$)', cell, re.S):
        lines = csv.reader([values.replace("\n", " ").replace("\r", "")], delimiter="|")
        pairs += [f"{name}={plain_text(value)}" for line in lines for value in line]
    return pairs or [cell]


def _magento_amount(cell: str) -> list[str]:
    """It writes 1.29 as 1.290000."""
    return [re.sub(r"(\.\d\d)0+$", r"\1", cell)]


def _prestashop_features(cell: str) -> list[str]:
    """As in `Material:Cotton:1,Fit:Slim:2`."""
    has_positions = re.search(r":[^:]*:\d+$", cell)
    features = re.split(r"(?<=\d),(?=[^,:]+:)" if has_positions else ",(?=[^,:]+:)", cell)
    # A position, and a flag for a custom value, may follow a value that has colons of its own.
    return [re.sub(r"(:\d*){1,2}$", "", feature.replace(":", "=", 1)) for feature in features]


def _merchant_categories(cell: str) -> list[str]:
    """Commas part them, but shops seldom quote one that is inside a path."""
    if '"' in cell:
        return [path.strip('" ') for path in re.split(r'"?,\s*"|",', html.unescape(cell))]
    paths = _commas(cell)
    is_enumeration = re.search(", [^,>]*&", html.unescape(cell))  # As in "Pots, Pans & Lids".
    is_one_path = is_enumeration or (", " in cell and len({">" in path for path in paths}) > 1)
    return _text(cell) if is_one_path else paths


# Both are read by the common titles. In a manifest, any other column is an attribute whatever its
# cells look like.
MANIFEST = Platform("a manifest", signs=("|".join(MANIFEST_KEYS), "image"))
ANY_TABLE = Platform("a table of products")

OWN_EXPORT = Platform(
    "an export from mvweb",
    signs=own_export.COLUMNS,
    keys=("product",),
    columns={
        "product": Use(Role.IGNORED),
        "name": Use(Role.NAME),
        "category": Use(Role.CATEGORY),
        "image": Use(Role.PICTURES),
        "confirmed photo": Use(Role.PICTURES, form=Form.CONFIRMED),
        ".*": Use(Role.ATTRIBUTE),
    },
    unescape=own_export.unescaped,
)

SHOPIFY = Platform(
    "a Shopify export",
    signs=(
        "(url )?handle",
        r"image src|product image url|option1 name|variant (sku|price|barcodes?)|body \(html\)",
    ),
    keys=("(url )?handle",),
    columns={
        "title": Use(Role.NAME),
        "type": Use(Role.CATEGORY),
        "product category|collection": Use(Role.CATEGORY),
        "image position": Use(Role.PICTURES, form=Form.POSITION),
        "image src|product image url": Use(Role.PICTURES),
        "variant image( url)?": Use(Role.PICTURES, form=Form.VARIANT_PICTURES),
        r"option\d name": Use(Role.ATTRIBUTE, form=Form.OPTION_NAME),
        r"option\d value": Use(Role.ATTRIBUTE, form=Form.OPTION_VALUE),
        "(variant )?sku": Use(Role.CODES, "sku"),
        "(variant )?barcodes?": Use(Role.CODES, "barcode"),
        r"google shopping .*\bmpn\)?": Use(Role.CODES, "mpn"),
        "(variant )?price": Use(Role.PRICE, "price"),
        "vendor|tags": Use(Role.ATTRIBUTE),
        r"(.+) \(product metafields .*": Use(Role.ATTRIBUTE, r"\1", _semicolons),
        r"body \(html\)|description": Use(Role.DESCRIPTION, "description", _description),
        "published( on online store)?": Use(Role.PUBLISHED, "published", _flag),
        "status": Use(Role.PUBLISHED, "status"),
    },
    page_folder="products",
)

WOOCOMMERCE = Platform(
    "a WooCommerce export",
    signs=(
        "sku|id",
        "images|regular price",
        r"attribute 1 name|is featured\?|visibility in catalog|in stock\?",
    ),
    keys=("sku", "id"),
    columns={
        "type": Use(Role.PARENT, form=Form.KIND),
        "parent": Use(Role.PARENT),
        "name": Use(Role.NAME, read=_text),
        "categories": Use(Role.CATEGORY, read=_woo_categories),
        "images": Use(Role.PICTURES),
        "sku": Use(Role.CODES, "sku"),
        "gtin.*": Use(Role.CODES, "gtin"),
        r"meta: .*\b(gtin|ean|upc|isbn|barcode)\b.*": Use(Role.CODES, "gtin"),
        r"attribute \d+ name": Use(Role.ATTRIBUTE, form=Form.OPTION_NAME),
        r"attribute \d+ value\(s\)": Use(Role.ATTRIBUTE, read=_commas, form=Form.OPTION_VALUE),
        "regular price": Use(Role.PRICE, "price"),
        "sale price": Use(Role.ATTRIBUTE, "sale price"),
        "tags": Use(Role.ATTRIBUTE, "tags", _commas),
        "brands": Use(Role.ATTRIBUTE, "brand", _commas),
        "description": Use(Role.DESCRIPTION, "description", _woo_description),
        "short description": Use(Role.DESCRIPTION, "description", _woo_description),
        "external url": Use(Role.LINK, "url"),
        "published": Use(Role.PUBLISHED, "published", _flag),
    },
    unescape=own_export.unescaped,  # It guards against formulas in the same way.
    merges_variants=True,
)

MAGENTO = Platform(
    "a Magento export",
    signs=("sku", "base image|store view code|attribute set code|product online"),
    keys=("sku",),
    columns={
        "store view code": Use(Role.ATTRIBUTE, form=Form.STORE),
        "name": Use(Role.NAME, read=_text),
        "categories": Use(Role.CATEGORY, read=_magento_categories),
        "base image": Use(Role.PICTURES, read=_magento_pictures),
        "additional images": Use(Role.PICTURES),
        "(small|thumbnail) image": Use(Role.PICTURES, read=_magento_pictures),
        "sku": Use(Role.CODES, "sku"),
        "gtin|ean|upc|barcode|mpn": Use(Role.CODES),
        "price": Use(Role.PRICE, "price", _magento_amount),
        "special price": Use(Role.ATTRIBUTE, "sale price", _magento_amount),
        "additional attributes": Use(Role.ATTRIBUTE, read=_magento_pairs, form=Form.PAIRS),
        "configurable variations": Use(Role.PARENT, read=_magento_pairs, form=Form.VARIANTS),
        "url key": Use(Role.ATTRIBUTE, "url key"),
        "description": Use(Role.DESCRIPTION, "description", _description),
        "short description": Use(Role.DESCRIPTION, "description", _description),
        "product online": Use(Role.PUBLISHED, "published", _flag),
    },
    merges_variants=True,
    picture_folder="media/catalog/product",
)

# Its back office's list of products is translated, and is read by the common titles.
PRESTASHOP = Platform(
    "a PrestaShop table",
    signs=(r".*\((x,y,z ?|name:value:position.*|name:type:position)\)",),
    keys=("(product )?id", "(product )?reference"),
    columns={
        "name": Use(Role.NAME, read=_text),
        "categories.*": Use(Role.CATEGORY, read=_commas),
        "image urls.*": Use(Role.PICTURES),
        "(product )?reference": Use(Role.CODES, "sku"),
        "ean ?13|upc|isbn": Use(Role.CODES, "barcode"),
        "mpn": Use(Role.CODES),
        "price tax incl.*": Use(Role.PRICE, "price"),
        "price tax excl.*": Use(Role.PRICE, "base price"),
        "manufacturer|brand": Use(Role.ATTRIBUTE, "brand"),
        "tags.*": Use(Role.ATTRIBUTE, "tags", _commas),
        r"feature ?\(.*": Use(Role.ATTRIBUTE, read=_prestashop_features, form=Form.PAIRS),
        r"attribute \(name:.*": Use(Role.ATTRIBUTE, form=Form.OPTION_NAME),
        r"value \(value:.*": Use(Role.ATTRIBUTE, form=Form.OPTION_VALUES),
        "description": Use(Role.DESCRIPTION, "description", _description),
        "summary|short description": Use(Role.DESCRIPTION, "description", _description),
        r"active( \(0 1\))?": Use(Role.PUBLISHED, "published", _flag),
    },
)

MERCHANT = Platform(
    "a Google Merchant feed",
    signs=("id", "image link"),
    keys=("id",),
    columns={
        "title": Use(Role.NAME, read=_text),
        "product type": Use(Role.CATEGORY, read=_merchant_categories),
        "google product category": Use(Role.CATEGORY, read=_text),
        "image link": Use(Role.PICTURES),
        "(additional|lifestyle) image link": Use(Role.PICTURES),
        "(gtin|mpn)": Use(Role.CODES, r"\1"),
        "price": Use(Role.PRICE, "price"),
        "item group id": Use(Role.PARENT, "item_group_id"),
        "(brand|colou?r|size|material|pattern|gender|condition|availability|sale price)": (
            Use(Role.ATTRIBUTE, r"\1", _text)
        ),
        "link": Use(Role.LINK, "url"),
        "description": Use(Role.DESCRIPTION, "description", _description),
    },
)

# The first whose signs a table has is its platform.
PLATFORMS = (OWN_EXPORT, MANIFEST, SHOPIFY, MAGENTO, PRESTASHOP, MERCHANT, WOOCOMMERCE, ANY_TABLE)
