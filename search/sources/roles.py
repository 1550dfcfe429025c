"""What a column can mean, and the titles by which it is known in any table."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple


class Role(StrEnum):
    KEY = "key"
    PARENT = "parent"
    NAME = "name"
    CATEGORY = "category"
    PICTURES = "pictures"
    CODES = "codes"
    PRICE = "price"
    CURRENCY = "currency"
    LINK = "link"
    DESCRIPTION = "description"
    PUBLISHED = "published"
    ATTRIBUTE = "attribute"
    IGNORED = "ignored"


class Meaning(NamedTuple):
    role: Role
    # Of two columns with one role, the lower is preferred.
    rank: int


# These roles are stored as attributes. A column keeps its title as the attribute's name if that
# title says the role by itself, and otherwise gets this one.
ATTRIBUTE_NAMES = {
    Role.PARENT: "parent",
    Role.CODES: "barcode",
    Role.PRICE: "price",
    Role.CURRENCY: "currency",
    Role.LINK: "url",
    Role.DESCRIPTION: "description",
    Role.PUBLISHED: "published",
}
# Choosing a column for one of these takes the role from any other.
EXCLUSIVE = {*ATTRIBUTE_NAMES.keys() - {Role.CODES}, Role.NAME, Role.CATEGORY}
# The attribute that lists all categories of a product that has several.
CATEGORIES, CATEGORY_SEPARATOR = "categories", " | "
YES = {"1", "true", "yes", "y", "active", "enabled", "visible", "publish", "published", "unlisted"}
YES |= {"1.0", "ja", "oui", "si", "sí", "sim", "wahr", "vrai"}
NO = {"0", "-1", "false", "no", "n", "draft", "archived", "inactive", "disabled", "hidden"}
NO |= {"0.0", "private", "pending", "unpublished", "nein", "non", "nee", "não", "falsch", "faux"}

CURRENCIES = (
    *("USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "NZD", "SEK", "NOK", "DKK", "PLN"),
    *("CZK", "HUF", "RON", "RUB", "UAH", "TRY", "INR", "BRL", "MXN", "KRW", "ZAR", "SGD", "HKD"),
)
# Several currencies use $ and ¥, so those stand for themselves.
CURRENCY_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "$": "$", "¥": "¥"}

# The patterns below are matched against the whole of a `plain_title`.
NUMBER = "(number|no|nr|num|code|id)"
ARTICLE_NUMBER = (
    f"(item|article|art|part|stock|catalog|catalogue|accession|object|inventory) ?{NUMBER}"
    "|product (number|no|code)|(product |variant |seller )?sku|ref|reference|code|cod|codigo|codice"
    "|referencia|ugs|artikel ?(nummer|nr)|varenummer|varenr|tuotenumero|kod|артикул"
    "|inventar ?(nummer|nr)|货号|商品编号|品番"
)
BARCODE = (
    r"(.*\W)?(gtin|ean|upc|isbn|barcode|bar code|mpn|qr)s?\d*(\W.*)?|code barres?"
    "|codigo de barras|strichcode|штрихкод|条形码|条码"
)
PICTURE = (
    "(image|img|picture|pic|photo|photograph|foto|bild|bilder|imagen|imagenes|imagem|imagens"
    "|immagine|immagini|afbeelding|afbeeldingen|billede|billeder|bilde|kuva|zdjecie|zdjecia|obrazki"
    "|obrazek|изображение|изображения|фото|图片|画像|thumbnail|gallery)s?"
)
SIDE = "(front|back|rear|left|right|top|bottom|side|detail)"
PICTURE_KIND = (
    f"(main|additional|zusatzlicher|extra|other|product|produkt|artikel|primary|variant|{SIDE})"
)
PICTURE_FORM = "(url|link|src|path|file|file ?name|name)s?"
CURRENCY = "|".join([*CURRENCIES, *map(re.escape, CURRENCY_SIGNS)])
AMOUNT = (
    "(price|preis|prix|precio|prezzo|preco|prijs|pris|cena|hinta|цена|价格|価格)"
    rf"( \(?({CURRENCY.lower()})\)?| \(i(ncl|nkl|mp) .*)?"
)

# For each role, its patterns in order of preference.
TITLES = {
    Role.NAME: (
        "name",
        "(product|item|article) ?(name|title)|title",
        "nom|nom du produit|nombre|nome|naam|namn|navn|nimi|nazwa|nazev|(artikel|produkt)name"
        "|(artikel)?bezeichnung|designation|libelle|titel|titre|titulo|titolo"
        "|produktbezeichnung|имя|название|наименование|名称|商品名称?|名前",
        "object name|product|item|article|produkt|artikel|produit|producto|товар",
    ),
    Role.CATEGORY: (
        "category",
        "categories|product (category|type|group)|kategorie|kategorien|categorie|categorieen"
        "|categorias?|kategori|kategoria|kategorier|warengruppe|produkttyp|type de produit"
        "|категория|категории|分类|カテゴリー?",
    ),
    Role.PICTURES: (
        f"({PICTURE_KIND} ?)?{PICTURE}( ?{PICTURE_FORM})?( ?(\\d+|{SIDE}))?( ?{PICTURE_FORM})?",
        f"{SIDE}( view)?|file ?name|file|path",
    ),
    Role.PRICE: (
        r"price \(?tax incl.*|final price|montant ttc|prix final",
        AMOUNT,
        r"(regular|retail|selling|unit|list|base) price|price \(?tax excl.*|tarif regulier"
        "|regularer preis|verkaufspreis|precio normal|prezzo di listino|reguliere prijs"
        "|ordinarie pris|базовая цена|常规售价",
    ),
    Role.CURRENCY: ("currency( code)?|wahrung|devise|moneda|valuta|валюта",),
    Role.LINK: ("url|link", "(product|page|shop) ?(url|link|page)|permalink|lien|enlace|ссылка"),
    Role.DESCRIPTION: (
        "description",
        r"(product|item|long) description|body \(?html\)?|beschreibung|descripcion|descrizione"
        "|descricao|beschrijving|omschrijving|beskrivning|beskrivelse|opis|описание|描述|説明",
    ),
    Role.PUBLISHED: (
        "(is )?(published|active|visible|enabled|online)|status|etat|estado|stato|aktiv|publie"
        "|veroffentlicht|publicado|pubblicato|gepubliceerd|publicerad|opublikowano|опубликован|已发布",
    ),
    Role.PARENT: (
        "parent( sku| id| key| product)?|item group id|ubergeordnetes produkt|superior|genitore"
        "|hoofd|ascendente|foralder|родительскии|父级",
    ),
    Role.CODES: (BARCODE, ARTICLE_NUMBER, r"(.*\W)?(sku|part (number|no))\d*(\W.*)?"),
}
# The first of these that a table has is its key. A title that matches one may have a role as well.
KEY_TITLES = ("sku", "product id", ARTICLE_NUMBER, "id", "key|(url )?handle", "product", BARCODE)
MANIFEST_KEYS = ("product", "sku", "id")
MAX_TITLE = 200


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold()


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    letters = unicodedata.normalize("NFKD", text)
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


@lru_cache(maxsize=4096)
def plain_title(title: str) -> str:
    """In lower case, without accents, and with spaces in place of `_`, `-` and the like."""
    # Feeds that were converted from XML keep the prefix of Google's elements.
    bare = without_accents(title[:MAX_TITLE].casefold().removeprefix("g:"))
    return " ".join(re.sub(r"[_\-./#*]", " ", bare).split())


@lru_cache(maxsize=4096)
def meaning_of(title: str) -> Meaning | None:
    """What a column's title, or an attribute's name, says by itself."""
    for role, patterns in TITLES.items():
        for rank, pattern in enumerate(patterns):
            if re.fullmatch(pattern, plain_title(title)):
                return Meaning(role, rank)
    return None


def role_of(title: str) -> Role:
    meaning = meaning_of(title)
    return meaning.role if meaning else Role.ATTRIBUTE


@lru_cache(maxsize=4096)
def plain_attribute(title: str) -> str:
    """The name for an attribute that must not be taken for the product's price, say."""
    name = folded(title)
    return f"other {name}" if role_of(name) in EXCLUSIVE & ATTRIBUTE_NAMES.keys() else name


def best_titled(titles: Iterable[str], role: Role) -> str | None:
    """Of those that have this role, the one that is preferred."""
    fitting = [
        (meaning, title)
        for title in titles
        if (meaning := meaning_of(title)) and meaning.role == role
    ]
    return min(fitting)[1] if fitting else None


def key_rank(title: str) -> int | None:
    matches = (re.fullmatch(pattern, plain_title(title)) for pattern in KEY_TITLES)
    return next((rank for rank, match in enumerate(matches) if match), None)


def manifest_key_rank(title: str) -> int | None:
    return MANIFEST_KEYS.index(plain) if (plain := plain_title(title)) in MANIFEST_KEYS else None


def is_known(title: str) -> bool:
    return bool(meaning_of(title)) or key_rank(title) is not None
