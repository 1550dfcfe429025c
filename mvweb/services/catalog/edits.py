"""Changes to single products, by hand or through the API. Each queues the index update it needs."""

from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from django.db import transaction

from mvweb.models import Catalog, Change, Job
from mvweb.services import jobs
from mvweb.services.catalog import contents, differences, writing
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


class ProductExistsError(InputError):
    pass


class Addition(NamedTuple):
    job: Job
    new_pictures: int
    # Each message names a file and the cause.
    left_out: list[str]


def add_product(
    catalog: Catalog,
    key: str,
    uploads: Sequence[IO[bytes]],
    details: Details,
    is_new: bool | None = None,
    links: Sequence[str] = (),
) -> Addition:
    """Create a product, or add to the one with this key. `is_new` allows only one of the two."""
    if not (0 < len(key) <= MAX_KEY and (uploads or links)):
        raise InputError(f"A product needs a key of up to {MAX_KEY} characters, and a picture")
    if len(links) > MAX_LINKS:
        raise InputError(f"One request may have up to {MAX_LINKS} links")
    entries = [Entry(key, uploaded_file(upload)) for upload in uploads]
    entries += [Entry(key, link_to(link)) for link in links]
    stored: list[Picture] = []
    try:
        with garbage.paused():
            stored, left_out = _store(entries)
            with writing.alone(catalog):
                before = contents.read(catalog, {key}).get(key, NOTHING)
                if is_new and before.exists:
                    raise ProductExistsError(f"A product with the key {key} exists")
                if is_new is False and not before.exists:
                    raise no_product(catalog, key)
                after = ProductState.of(details.over(before.details), before.appended(stored))
                job = _write(catalog, Change.Kind.EDIT, f"Edit {key}", {key: before}, {key: after})
    except InputError:
        pictures.free(picture.digest for picture in stored)
        raise
    return Addition(job, len(after.pictures) - len(before.pictures), left_out)


def update_product(
    catalog: Catalog,
    key: str,
    name: str | None = None,
    category: str | None = None,
    attributes: Mapping[str, str | None] | None = None,
) -> None:
    """Change what is given. An attribute that is None is removed, and those not named stay."""
    with writing.alone(catalog):
        before = _existing(catalog, [key])
        old = before[key].details
        new = Details(
            old.name if name is None else name,
            old.category if category is None else category,
            contents.with_attributes(old.attributes, attributes or {}),
        )
        changes = differences.between(before, {key: before[key]._replace(details=new)})
        write = writing.Write(catalog, Change.Kind.EDIT, f"Edit {key}", changes)
        with transaction.atomic():
            write.apply()
            if (new.name, new.category) != (old.name, old.category):
                jobs.create_index_update(catalog, is_sent=True)


def remove_products(catalog: Catalog, keys: Sequence[str], is_sent: bool = True) -> Job:
    """All of them, or none if one is unknown. No search returns them once this has returned."""
    with writing.alone(catalog):
        before = _existing(catalog, keys)
        title = f"Remove {keys[0]}" if len(before) == 1 else f"Remove {len(before)} products"
        after = dict.fromkeys(before, NOTHING)
        return _write(catalog, Change.Kind.REMOVAL, title, before, after, is_sent)


def remove_picture(catalog: Catalog, key: str, digest: str) -> Job:
    """A product that loses its last picture stays, and needs a photo."""
    with writing.alone(catalog):
        before = _existing(catalog, [key])
        details, held, _ = before[key]
        if digest not in before[key].digests:
            raise NotFoundError(f"{key!r} has no such picture")
        after = ProductState.of(details, (picture for picture in held if picture.digest != digest))
        title = f"Remove a picture of {key}"
        return _write(catalog, Change.Kind.REMOVAL, title, before, {key: after})


def add_confirmed_photos(catalog: Catalog, key: str, digests: Sequence[str], name: str) -> None:
    """The caller holds `writing.alone`."""
    before = _existing(catalog, [key])
    photos = [Picture(digest, name, is_confirmed=True) for digest in digests]
    after = ProductState.of(before[key].details, before[key].appended(photos))
    _write(catalog, Change.Kind.EDIT, f"Edit {key}", before, {key: after})


def _existing(catalog: Catalog, keys: Sequence[str]) -> dict[str, ProductState]:
    states = contents.read(catalog, set(keys))
    if unknown := sorted(set(keys) - states.keys()):
        raise no_product(catalog, unknown[0])
    return states


def _write(
    catalog: Catalog,
    kind: Change.Kind,
    title: str,
    before: Mapping[str, ProductState],
    after: Mapping[str, ProductState],
    is_sent: bool = True,
) -> Job:
    write = writing.Write(catalog, kind, title, differences.between(before, after))
    with transaction.atomic():
        write.apply()
        return jobs.create_index_update(catalog, is_sent)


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
