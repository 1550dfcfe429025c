"""Works out what an import changes. The same code plans a preview and the import itself."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, contents
from mvweb.services.catalog.contents import NOTHING, Details, ProductState
from mvweb.services.catalog.differences import Difference
from mvweb.services.imports.folder_keys import fit_keys
from mvweb.services.imports.listed import Listed, ListedProducts
from mvweb.services.imports.staging import Outcome
from search.sources.listing import Listing


@dataclass(frozen=True)
class Plan:
    listing: Listing
    listed: ListedProducts
    # The products that it concerns, as they are now. For a sync, that is all of them.
    before: dict[str, ProductState]
    # By key, the differences of those that it changes or removes.
    changes: dict[str, Difference]
    remarks: list[str]

    def difference(self, key: str, listed: Listed) -> Difference | None:
        """What becomes of one of the source's products, if anything does."""
        if key in self.before:
            return self.changes.get(key)
        return Difference(key, NOTHING, _added_to(NOTHING, listed)) if listed.is_usable else None

    def differences(self) -> Iterator[Difference]:
        """Removed products come first, then those that lose something, and new ones last."""
        changes = self.changes.values()
        yield from sorted(changes, key=lambda one: (one.is_changed, not one.loses_something))
        for key in self.listed:
            if key not in self.before and (new := self.difference(key, self.listed[key])):
                yield new


def plan(
    catalog: Catalog, listing: Listing, outcomes: Sequence[Outcome], sync_from: int | None
) -> Plan:
    """For a sync, `sync_from` is the catalogue's highest view id at the time that it began."""
    is_sync = sync_from is not None
    listed = ListedProducts(listing, outcomes, is_sync)
    remarks: list[str] = []
    if listing.folders:
        digests = {key: {picture.digest for picture in one.pictures} for key, one in listed.items()}
        keys, remarks = fit_keys(catalog, listing.folders, digests, is_sync)
        listed.rename(keys)

    before = contents.read(catalog, None if is_sync else listed.keys())
    # A row that cannot be read may be any product's, so then nothing is removed or emptied.
    is_complete = "" not in listing.in_doubt
    late = {} if sync_from is None else _added_since(catalog, sync_from)

    def after(key: str, now: ProductState) -> ProductState:
        product = listed.get(key)
        if not (is_sync and is_complete):
            return _added_to(now, product) if product else now
        if product:
            _keep_unstated(product, now.details, listing.fields, listing.spoilt.get(key, ()))
        return _synced(now, product, late.get(key, set()))

    changes = {
        key: Difference(key, now, state)
        for key, now in before.items()
        if (state := after(key, now)) != now
    }
    if is_sync:
        remarks += _spared(before, listed, listing)
    return Plan(listing, listed, before, changes, remarks)


def _keep_unstated(listed: Listed, now: Details, fields: set[str], spoilt: Collection[str]) -> None:
    """A spoilt cell changes nothing, nor does a column that a row without pictures lacks."""
    if listed.needs_photo:
        listed.details = listed.details.over(now.only(lambda name: name not in fields))
    if spoilt:
        listed.details = now.only(spoilt.__contains__).over(listed.details)


def _added_to(now: ProductState, listed: Listed) -> ProductState:
    return ProductState.of(listed.details.over(now.details), now.appended(listed.pictures))


def _synced(now: ProductState, listed: Listed | None, late: set[str]) -> ProductState:
    """`late` has the pictures that someone added while the sync ran, which it does not remove."""
    if listed is None or not (listed.pictures or listed.keeps_pictures):
        if not late:
            return NOTHING
        listed = Listed(now.details)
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


def _spared(
    before: Mapping[str, ProductState], listed: Mapping[str, Listed], listing: Listing
) -> Iterator[str]:
    """Remarks on the pictures that a sync keeps although its source lacks them."""
    unread, bare = 0, []
    for key, state in before.items():
        product = listed.get(key) or Listed()
        if product.is_in_doubt or "" in listing.in_doubt:
            held = {picture.digest for picture in state.pictures if not picture.is_confirmed}
            unread += len(held - {picture.digest for picture in product.pictures})
        if product.needs_photo and state.pictures:
            bare.append(key)
    if unread:
        yield f"Pictures kept because a row or a picture could not be read: {unread}"
    if bare and listing.entries:
        yield (
            f"Products that keep their pictures although their rows name none: {len(bare)}, "
            f"such as {bare[0]}"
        )
