"""The first products of a preview, as cards with small pictures."""

import base64
from dataclasses import dataclass
from itertools import islice

from mvweb.services.catalog.contents import Picture
from mvweb.services.imports import staging
from mvweb.services.imports.planning import Plan
from mvweb.services.storage.pictures import STORE
from search.images import Photo, shrink, to_jpeg
from search.sources.files import File
from search.sources.listing import BareLink, Link
from search.sources.products.locating import link_to

CARDS = 8
PICTURES = 5
SIDE = 200


@dataclass
class CardPicture:
    name: str
    # A link that has not been downloaded has no picture yet.
    data_uri: str = ""
    link: str = ""


@dataclass
class Card:
    key: str
    name: str
    category: str
    pictures: list[CardPicture]
    picture_count: int


def cards_of(plan: Plan) -> list[Card]:
    usable = ((key, one) for key, one in plan.listed.items() if one.is_usable)
    products = dict(islice(usable, CARDS))
    names = {one.file_name for product in products.values() for one in product.pictures[:PICTURES]}
    all_files = (entry.file for entry in plan.listing.entries)
    files = {file.label: file for file in all_files if file.label in names}
    return [
        Card(
            key,
            product.details.name,
            product.details.category,
            [_shown(picture, files[picture.file_name]) for picture in product.pictures[:PICTURES]],
            len(product.pictures),
        )
        for key, product in products.items()
    ]


def downloaded_thumbnail(link: str) -> bytes:
    downloaded = staging.downloader().fetch(link_to(link), {})
    return _thumbnail(downloaded.photo) if downloaded else b""


def _thumbnail(photo: Photo) -> bytes:
    return to_jpeg(shrink(photo, SIDE), quality=75)


def _shown(picture: Picture, file: File | Link) -> CardPicture:
    if isinstance(file, Link) and (picture.is_new_link or not STORE.has(picture.digest)):
        link = file.label.removeprefix("https:") if isinstance(file, BareLink) else file.label
        return CardPicture(picture.base_name, link=link)
    photo = file.read() if isinstance(file, File) else STORE.photo(picture.digest)
    encoded = base64.b64encode(_thumbnail(photo)).decode()
    return CardPicture(picture.base_name, f"data:image/jpeg;base64,{encoded}")
