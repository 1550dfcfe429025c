"""Adding and removing products and pictures, by hand or through the API."""

import re
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from itertools import count
from typing import IO, NamedTuple

from django.db import transaction

from mvweb.models import Catalog, Change, Job
from mvweb.services import jobs
from mvweb.services.catalog import contents, differences, labels, writing
from mvweb.services.catalog.catalogs import no_product
from mvweb.services.catalog.contents import MAX_KEY, NOTHING, Details, Picture, ProductState
from mvweb.services.errors import NotFoundError
from mvweb.services.imports import staging
from mvweb.services.storage import garbage, pictures
from search.corpus import Progress
from search.errors import InputError
from search.sources.files import uploaded_file
from search.sources.listing import Entry
from search.sources.products.locating import link_to

MAX_LINKS = 32
FIRST_KEY = 10_001


class ProductExistsError(InputError):
    def __init__(self, key: str) -> None:
        super().__init__(f"The item number {key} is in use")
        self.key = key


class Edit(NamedTuple):
    job: Job
    # Its entry in the history, unless it only added something, or changed nothing.
    change: Change | None


class Addition(NamedTuple):
    job: Job
    key: str
    # The digests of those that could be read, and how many of them the product did not have.
    pictures: list[str]
    new_pictures: int
    # Each message names a file and the cause.
    left_out: list[str]


class Clash(Enum):
    """What to do if the key is in use."""

    ADD = auto()
    REFUSE = auto()
    TAKE_NEXT = auto()
    # The key must be in use.
    EXPECTED = auto()


def checked_key(key: str) -> str:
    if not 0 < len(key) <= MAX_KEY:
        raise InputError(f"An item number needs 1 to {MAX_KEY} characters")
    return key


def add_product(
    catalog: Catalog,
    key: str,
    uploads: Sequence[IO[bytes]],
    details: Details,
    clash: Clash = Clash.ADD,
    links: Sequence[str] = (),
) -> Addition:
    """Create a product, or add to the one with this key. Sent twice, it acts once."""
    checked_key(key)
    if not (uploads or links):
        raise InputError("A product needs a picture")
    if len(links) > MAX_LINKS:
        raise InputError(f"One request may have up to {MAX_LINKS} links")
    entries = [Entry(key, uploaded_file(upload)) for upload in uploads]
    entries += [Entry(key, link_to(link)) for link in links]
    stored: list[Picture] = []
    try:
        with garbage.paused():
            stored, left_out = _store(entries)
            with writing.alone(catalog):
                key = _key_for(catalog, key, stored, details, clash)
                before = contents.read(catalog, {key}).get(key, NOTHING)
                after = ProductState.of(details.over(before.details), before.appended(stored))
                job, _ = write(
                    catalog, Change.Kind.EDIT, f"Edit {key}", {key: before}, {key: after}
                )
    except InputError:
        pictures.free(picture.digest for picture in stored)
        raise
    digests = [picture.digest for picture in stored]
    return Addition(job, key, digests, len(after.pictures) - len(before.pictures), left_out)


def remove_products(catalog: Catalog, keys: Sequence[str], is_sent: bool = True) -> Edit:
    """All of them, or none if one is unknown. No search returns them once this has returned."""
    with writing.alone(catalog):
        before = existing(catalog, keys)
        after = dict.fromkeys(before, NOTHING)
        return write(
            catalog, Change.Kind.REMOVAL, f"Remove {named(keys)}", before, after, is_sent=is_sent
        )


def remove_picture(catalog: Catalog, keys: Sequence[str], digest: str) -> Edit:
    """From each of these products. One that loses its last picture stays, and needs a photo."""
    with writing.alone(catalog):
        before = existing(catalog, keys)
        after = {key: without_picture(key, state, digest) for key, state in before.items()}
        return write(
            catalog, Change.Kind.REMOVAL, f"Remove a picture of {named(keys)}", before, after
        )


def add_confirmed_photos(
    catalog: Catalog, key: str, digests: Sequence[str], name: str, details: Details | None = None
) -> None:
    """With `details`, the product is a new one. The caller holds `writing.alone`."""
    before = {key: NOTHING} if details else existing(catalog, [key])
    photos = [Picture(digest, name, is_confirmed=True) for digest in digests]
    after = ProductState.of(details or before[key].details, before[key].appended(photos))
    write(catalog, Change.Kind.EDIT, f"Edit {key}", before, {key: after})


def next_free_key(catalog: Catalog) -> str:
    """Five digits, since a label's year or amount could be taken for a shorter number."""
    series = catalog.products.filter(key__gte="10000", key__lt="20000").values_list(
        "key", flat=True
    )
    used = [int(key) for key in series if re.fullmatch("[0-9]{5}", key)]
    numbers = map(str, count(max(used, default=FIRST_KEY - 1) + 1))
    return next(key for key in numbers if not catalog.products.filter(key=key).exists())


def existing(catalog: Catalog, keys: Sequence[str]) -> dict[str, ProductState]:
    if not keys:
        raise InputError("Choose at least one product")
    states = contents.read(catalog, set(keys))
    if unknown := sorted(set(keys) - states.keys()):
        raise no_product(catalog, unknown[0])
    return states


def without_picture(key: str, state: ProductState, digest: str) -> ProductState:
    if digest not in state.digests:
        raise NotFoundError(f"{key!r} has no such picture")
    return ProductState.of(state.details, (one for one in state.pictures if one.digest != digest))


def named(keys: Sequence[str]) -> str:
    return keys[0] if len(set(keys)) == 1 else f"{len(set(keys)):,} products"


def write(
    catalog: Catalog,
    kind: Change.Kind,
    title: str,
    before: Mapping[str, ProductState],
    after: Mapping[str, ProductState],
    *,
    new_keys: Mapping[str, str] | None = None,
    is_sent: bool = True,
) -> Edit:
    """The caller holds `writing.alone`. `new_keys` maps each changed key to its new one."""
    prepared = writing.Write(catalog, kind, title, differences.between(before, after))
    with transaction.atomic():
        change = prepared.apply()
        if change and new_keys:
            earlier = labels.relabel(labels.following(catalog, new_keys))
            Change.objects.filter(pk=change.pk).update(relabelled=earlier)
        return Edit(jobs.create_index_update(catalog, is_sent), change)


def _key_for(
    catalog: Catalog, key: str, stored: Sequence[Picture], details: Details, clash: Clash
) -> str:
    holder = catalog.products.filter(key=key).first()
    if holder is None and clash is Clash.EXPECTED:
        raise no_product(catalog, key)
    if holder is None or clash in {Clash.ADD, Clash.EXPECTED}:
        return key
    # If the answer to a first try was lost, the product is there with this name and this picture.
    repeated = catalog.products.filter(views__picture=stored[0].digest, name=details.name)
    if earlier := (repeated if clash is Clash.TAKE_NEXT else repeated.filter(key=key)).last():
        return earlier.key
    if clash is Clash.REFUSE:
        raise ProductExistsError(key)
    return next_free_key(catalog)


def _store(entries: Sequence[Entry]) -> tuple[list[Picture], list[str]]:
    """Those that are pictures, and why each of the others is not."""
    outcomes = staging.stage(entries, Progress(), is_preview=False)
    stored = [
        Picture(outcome, entry.file.label)
        for entry, outcome in zip(entries, outcomes, strict=True)
        if isinstance(outcome, str)
    ]
    left_out = [str(outcome) for outcome in outcomes if not isinstance(outcome, str)]
    if not stored:
        raise InputError(f"There are no usable pictures ({left_out[0]})")
    return stored, left_out
