"""Tables of products: this project's manifest, and what shop systems export."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from search.sources.files import File
from search.sources.listing import Entry, Link, Listing, located
from search.sources.tables import Columns, Row, headerless_rows

MERCHANT_ATTRIBUTES = (
    *("brand", "gtin", "mpn", "color", "size", "material", "pattern", "gender", "condition"),
    *("price", "availability", "item_group_id"),
)
VISION_COLUMNS = ["image", "image id", "set", "product", "category", "name", "labels", "polygon"]
VISION_CATEGORY = re.compile(r"(homegoods|apparel|toys|packagedgoods|general)(-v\d)?", re.I)

Pairs = Iterable[tuple[str, str]]


def manifest(file: File, rows: list[Row]) -> Listing:
    listing = Listing(kind="a manifest")
    for row in _usable(listing, rows, "product"):
        cells = dict(row.cells)
        product, image, category, name = (
            cells.pop(column, "") for column in ("product", "image", "category", "name")
        )
        _add(listing, file, row, [image], Entry(product, file, category, name, cells))
    return listing


def shopify(file: File, rows: list[Row]) -> Listing:
    """A product's first row has its details, and each later one a variant, a picture or both."""
    listing, products = Listing(kind="a Shopify export"), defaultdict(list)
    for row in _usable(listing, rows, "handle"):
        products[row["handle"]].append(row)
    for handle, own in products.items():
        first, pairs = next((row for row in own if row["title"]), own[0]), []
        for row in own:
            pairs += [(first[f"option{n} name"], row[f"option{n} value"]) for n in (1, 2, 3)]
            # The apostrophe keeps spreadsheets from reading a code as a number.
            for name in ("sku", "barcode", "price"):
                pairs.append((name, row.first(f"variant {name}", name).lstrip("'")))
        pairs += [("vendor", first["vendor"]), ("tags", first["tags"])]
        attributes = _gathered(pair for pair in pairs if pair != ("Title", "Default Title"))
        gallery = sorted(own, key=lambda row: row["image position"].zfill(9))
        images = [row["image"] for row in gallery]
        images += [row.first("variant image", "variant image url") for row in own]
        category = first.first("type", "product category")
        _add(
            listing, file, first, images, Entry(handle, file, category, first["title"], attributes)
        )
    return listing


def woocommerce(file: File, rows: list[Row]) -> Listing:
    """A variation adds its pictures, codes and attributes to its parent."""
    listing, products = Listing(kind="a WooCommerce export"), defaultdict(list)
    rows = [replace(row, cells=row.cells | {"sku or id": row.first("sku", "id")}) for row in rows]
    keys = {f"id:{row['id']}": row["sku or id"] for row in rows}
    for row in _usable(listing, rows, "sku or id"):
        parent = row["parent"] if "variation" in row["type"].lower() else ""
        products[keys.get(parent, parent) or row["sku or id"]].append(row)
    for key, own in products.items():
        first, pairs = next((row for row in own if row["sku or id"] == key), own[0]), []
        for row in own:
            pairs += [("sku", row["sku"]), ("gtin", row["gtin, upc, ean, or isbn"])]
            for column, name in row.cells.items():
                if re.fullmatch(r"attribute \d+ name", column):
                    values = row[column.replace("name", "value(s)")].split(", ")
                    pairs += [(name, value) for value in values]
        pairs += [("price", first["regular price"]), ("tags", first["tags"])]
        paths = re.split(r"(?<!\\), ", first["categories"])
        category = max(paths, key=lambda path: path.count(" > ")).replace("\\,", ",")
        images = [image for row in (first, *own) for image in _references(row["images"])]
        _add(
            listing,
            file,
            first,
            images,
            Entry(key, file, category, first["name"], _gathered(pairs)),
        )
    return listing


def merchant(file: File, rows: list[Row]) -> Listing:
    listing = Listing(kind="a Google Merchant feed")
    for listed in _usable(listing, rows, "id"):
        row = replace(listed, cells={k.replace(" ", "_"): v for k, v in listed.cells.items()})
        images = [row["image_link"], *_references(row["additional_image_link"])]
        attributes = _gathered([*((n, row[n]) for n in MERCHANT_ATTRIBUTES), ("url", row["link"])])
        category = row.first("product_type", "google_product_category")
        _add(listing, file, row, images, Entry(row["id"], file, category, row["title"], attributes))
    return listing


def vision_product_search(file: File) -> Listing | None:
    """It has no header, so it is known by the categories in its fifth column."""
    rows = headerless_rows(file, VISION_COLUMNS, "category", VISION_CATEGORY)
    listing = Listing(kind="a Google Vision Product Search list")
    for row in _usable(listing, rows, "product", "image"):
        texts = row["polygon"].replace(",", " ").split()
        if len(texts) % 2 or not all(re.fullmatch(r"\d*\.?\d+", text) for text in texts):
            listing.leave_out(row.place, "the polygon is not pairs of numbers", row["product"])
            continue
        polygon = tuple(float(text) if "." in text else int(text) for text in texts)
        labels = (label.partition("=") for label in row["labels"].split(","))
        attributes = _gathered((name.strip(), value.strip()) for name, _, value in labels)
        picture = _in_bucket_copy(file, row["image"])
        entry = Entry(row["product"], picture, row["category"], row["name"], attributes, polygon)
        listing.entries.append(entry)
    return listing if rows else None


READERS: list[tuple[Columns, Callable[[File, list[Row]], Listing]]] = [
    ({"product": ("product", "sku", "id"), "image": ("image",)}, manifest),
    ({"handle": ("handle", "url handle"), "image": ("image src", "product image url")}, shopify),
    ({"type": ("type",), "images": ("images",)}, woocommerce),
    ({"id": ("id",), "image_link": ("image_link", "image link")}, merchant),
]


def _usable(listing: Listing, rows: list[Row], key: str, *needed: str) -> Iterator[Row]:
    listing.last_row = rows[-1] if rows else None
    for row in rows:
        if row.fault:
            listing.leave_out(row.place, row.fault)
        elif empty := [column for column in (key, *needed) if not row[column]]:
            listing.leave_out(row.place, f"no {empty[0]}", row[key])
        else:
            yield row


def _add(listing: Listing, file: File, row: Row, images: list[str], details: Entry) -> None:
    found = [located(file, image) for image in dict.fromkeys(images) if image]
    listing.entries += [replace(details, file=picture) for picture in found]
    if not found:
        listing.without_picture.append(details)
        listing.leave_out(row.place, "no image", details.product)


def _gathered(pairs: Pairs) -> dict[str, str]:
    """Each attribute with all its distinct values."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for name, value in pairs:
        if name and value:
            values[name.lower()][value] = None
    return {name: ", ".join(own) for name, own in values.items()}


def _references(cell: str) -> list[str]:
    """A URL may have commas of its own, but no space."""
    return [one.strip() for one in re.split(r",\s|,(?=https?://)" if "://" in cell else ",", cell)]


def _in_bucket_copy(file: File, uri: str) -> File | Link:
    """The copy lies beside the list, with or without a folder named after the bucket."""
    if not uri.startswith("gs://"):
        return located(file, uri)
    path = uri.removeprefix("gs://")
    inner = file.beside(path.partition("/")[2])
    return inner if inner.exists() else file.beside(path)
