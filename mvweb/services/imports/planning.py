"""Works out what an import changes. The same code plans a preview and the import itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, contents, differences
from mvweb.services.catalog.contents import NO_DETAILS, NOTHING, Details, Picture, ProductState
from mvweb.services.catalog.differences import Difference
from mvweb.services.imports.folder_keys import fit_keys
from mvweb.services.imports.staging import LONG_KEY, Outcome
from search.sources.listing import Listing, naming_product


@dataclass(slots=True)
class Listed:
    """What the source says of one product."""

    details: Details = NO_DETAILS
    pictures: list[Picture] = field(default_factory=list)
    # Why each of its other pictures was left out.
    failures: tuple[str, ...] = ()
    # A table has it, and names no picture for it.
    needs_photo: bool = False
    # A picture or a row of it could not be read, so a sync removes none of its pictures.
    is_in_doubt: bool = False
    # The source's only top folder, if the product lies right inside it.
    wrapping: str = ""

    @property
    def is_usable(self) -> bool:
        """Whether the source gives enough to create it."""
        return bool(self.pictures) or self.needs_photo

    @property
    def keeps_pictures(self) -> bool:
        return self.is_in_doubt or self.needs_photo


@dataclass(frozen=True)
class Plan:
    listing: Listing
    listed: dict[str, Listed]
    # The products that it concerns, as they are now. For a sync, that is all of them.
    before: dict[str, ProductState]
    differences: list[Difference]
    remarks: list[str]

    @property
    def left_out(self) -> list[str]:
        return self.listing.left_out + [
            naming_product(cause, key[: contents.MAX_KEY])
            for key, product in self.listed.items()
            for cause in product.failures
        ]


def plan(
    catalog: Catalog, listing: Listing, outcomes: Sequence[Outcome], sync_from: int | None
) -> Plan:
    """For a sync, `sync_from` is the catalogue's highest view id at the time that it began."""
    is_sync = sync_from is not None
    listed = _by_product(listing, outcomes, is_sync)
    remarks: list[str] = []
    if listing.folders:
        digests = {key: {picture.digest for picture in one.pictures} for key, one in listed.items()}
        keys, remarks = fit_keys(catalog, listing.folders, digests, is_sync)
        listed = {keys.get(key, key): product for key, product in listed.items()}

    before = contents.read(catalog, None if is_sync else listed.keys())
    # A row that cannot be read may be any product's, so then nothing is removed or emptied.
    is_complete = "" not in listing.in_doubt
    if sync_from is None or not is_complete:
        after = {key: _added_to(before.get(key, NOTHING), one) for key, one in listed.items()}
    else:
        late = _added_since(catalog, sync_from)
        for key in listed.keys() & before.keys():
            _keep_unstated(
                listed[key], before[key].details, listing.fields, listing.spoilt.get(key, ())
            )
        after = {
            key: _synced(before.get(key, NOTHING), listed.get(key), late.get(key, set()))
            for key in listed | before
        }
    if is_sync and (spared := _count_spared(before, listed, is_complete)):
        remarks.append(f"Pictures kept because a row or a picture could not be read: {spared}")
    bare = [
        key for key, one in listed.items() if one.needs_photo and before.get(key, NOTHING).pictures
    ]
    if is_sync and bare and listing.entries:
        remarks.append(
            f"Products that keep their pictures although their rows name none: {len(bare)}, "
            f"such as {bare[0]}"
        )
    return Plan(listing, listed, before, differences.between(before, after), remarks)


def _by_product(listing: Listing, outcomes: Sequence[Outcome], is_sync: bool) -> dict[str, Listed]:
    listed: dict[str, Listed] = {}

    for entry, outcome in zip(listing.entries, outcomes, strict=True):
        stated = Details(entry.name, entry.category, entry.attributes)
        product = listed.get(entry.product) or listed.setdefault(entry.product, Listed(stated))
        if stated != product.details:  # The first entry that fills a field decides it.
            product.details = product.details.over(stated)
        if isinstance(outcome, str):
            place = len(product.pictures) + 1  # In a new product it stays, which saves a copy.
            product.pictures.append(
                Picture(outcome, entry.file.label, entry.is_confirmed, is_sync, place)
            )
        else:
            product.failures += (str(outcome),)
            product.is_in_doubt |= not entry.is_stray
    for entry in listing.without_picture:
        product = listed.setdefault(entry.product, Listed())
        # A table knows better than the folders that it describes.
        product.details = Details(entry.name, entry.category, entry.attributes).over(
            product.details
        )
        if len(entry.product) > contents.MAX_KEY:
            product.failures = (f"{entry.file.label}: {LONG_KEY}",)
        product.needs_photo = not (product.pictures or product.failures)
    for key in listing.in_doubt - {""}:
        listed.setdefault(key, Listed()).is_in_doubt = True
    for key, folder in listing.folders.items():
        listed[key].wrapping = folder.path[0] if folder.is_wrapped else ""
    return listed


def _keep_unstated(listed: Listed, now: Details, fields: set[str], spoilt: Collection[str]) -> None:
    """A spoilt cell changes nothing, nor does a column that a row without pictures lacks."""
    if listed.needs_photo:
        listed.details = listed.details.over(now.only(lambda name: name not in fields))
    if spoilt:
        listed.details = now.only(spoilt.__contains__).over(listed.details)


def _added_to(now: ProductState, listed: Listed) -> ProductState:
    if not (now.exists or listed.is_usable):
        return NOTHING
    return ProductState.of(listed.details.over(now.details), now.appended(listed.pictures))


def _synced(now: ProductState, listed: Listed | None, late: set[str]) -> ProductState:
    """`late` has the pictures that someone added while the sync ran, which it does not remove."""
    if listed is None or not (listed.pictures or listed.keeps_pictures):
        if not late:
            return NOTHING
        listed = Listed(now.details)
    if not (now.exists or listed.is_usable):
        return NOTHING
    wanted = late | {picture.digest for picture in listed.pictures}
    pictures = [
        picture
        for picture in now.appended(listed.pictures)
        if picture.digest in wanted or picture.is_confirmed or listed.keeps_pictures
    ]
    details = listed.details
    if listed.wrapping and listed.wrapping == now.details.category:
        details = details._replace(category=details.category or listed.wrapping)
    if listed.is_in_doubt and not (listed.pictures or listed.failures or listed.needs_photo):
        details = details.over(now.details)  # Its row may lack more than the picture.
    return ProductState.of(details, pictures)


def _added_since(catalog: Catalog, view_id: int) -> dict[str, set[str]]:
    """Those of another sync are not among them, or the two would leave a mixture."""
    late: dict[str, set[str]] = {}
    if catalog.pk:
        views = catalogs.views_of(catalog).filter(pk__gt=view_id, is_synced=False)
        for key, digest in views.values_list("product__key", "picture"):
            late.setdefault(key, set()).add(digest)
    return late


def _count_spared(
    before: dict[str, ProductState], listed: dict[str, Listed], is_complete: bool
) -> int:
    spared = 0
    for key, state in before.items():
        product = listed.get(key) or Listed()
        if product.is_in_doubt or not is_complete:
            held = {picture.digest for picture in state.pictures if not picture.is_confirmed}
            spared += len(held - {picture.digest for picture in product.pictures})
    return spared
