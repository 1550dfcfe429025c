"""Correcting products that exist: their details, their keys, and which has which picture."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mvweb.models import Catalog, Change
from mvweb.services.catalog import contents, edits, writing
from mvweb.services.catalog.contents import NOTHING, Details, ProductState
from mvweb.services.catalog.edits import Edit, ProductExistsError
from search.errors import InputError
from search.sources.roles import Role, folded, role_of

SYNC_WARNING = "This catalogue is synced with a source, so its next sync will overwrite this edit."


@dataclass(frozen=True)
class Revision:
    """What is None stays as it is. An attribute that is None is removed."""

    name: str | None = None
    category: str | None = None
    attributes: Mapping[str, str | None] = field(default_factory=dict)

    def of(self, state: ProductState) -> ProductState:
        old = state.details
        new = Details(
            old.name if self.name is None else self.name,
            old.category if self.category is None else self.category,
            contents.with_attributes(old.attributes, self.attributes),
        )
        return state._replace(details=new)


def revise(
    catalog: Catalog,
    key: str,
    revision: Revision,
    new_key: str | None = None,
    cover: str | None = None,
) -> Edit:
    """`cover` is the digest of the picture that is to come first."""
    with writing.alone(catalog):
        before = edits.existing(catalog, [key])
        state = revision.of(before[key])
        if cover is not None:
            state = _with_cover(key, state, cover)
        if new_key is None or new_key == key:
            return edits.write(catalog, Change.Kind.EDIT, f"Edit {key}", before, {key: state})
        if catalog.products.filter(key=edits.checked_key(new_key)).exists():
            raise ProductExistsError(new_key)
        title, after = f"Change {key} to {new_key}", {key: NOTHING, new_key: state}
        return edits.write(catalog, Change.Kind.EDIT, title, before, after, new_keys={key: new_key})


def revise_all(catalog: Catalog, keys: Sequence[str], revision: Revision) -> Edit:
    with writing.alone(catalog):
        before = edits.existing(catalog, keys)
        after = {key: revision.of(state) for key, state in before.items()}
        return edits.write(catalog, Change.Kind.EDIT, f"Edit {edits.named(keys)}", before, after)


def move_picture(catalog: Catalog, key: str, digest: str, target: str) -> Edit:
    if key == target:
        raise InputError("The picture is already that product's")
    with writing.alone(catalog):
        before = edits.existing(catalog, [key, target])
        moved = [picture for picture in before[key].pictures if picture.digest == digest]
        after = {
            key: edits.without_picture(key, before[key], digest),
            target: ProductState.of(before[target].details, before[target].appended(moved)),
        }
        return edits.write(
            catalog, Change.Kind.EDIT, f"Move a picture from {key} to {target}", before, after
        )


def merge(catalog: Catalog, keys: Sequence[str], target: str) -> Edit:
    """The target gains their pictures and codes, and those of their details that it lacks."""
    others = [key for key in dict.fromkeys(keys) if key != target]
    if not others:
        raise InputError("Choose another product to merge with")
    with writing.alone(catalog):
        before = edits.existing(catalog, [target, *others])
        state = before[target]
        for key in others:
            details = _with_codes(state.details.over(before[key].details), key, before[key].details)
            state = ProductState.of(details, state.appended(before[key].pictures))
        title, after = f"Merge {edits.named(others)} into {target}", dict.fromkeys(others, NOTHING)
        new_keys = dict.fromkeys(others, target)
        return edits.write(
            catalog, Change.Kind.REMOVAL, title, before, after | {target: state}, new_keys=new_keys
        )


def _with_cover(key: str, state: ProductState, digest: str) -> ProductState:
    others = edits.without_picture(key, state, digest).pictures
    ordered = [*(picture for picture in state.pictures if picture.digest == digest), *others]
    if ordered == list(state.pictures):
        return state
    return ProductState.of(
        state.details, (one._replace(place=at) for at, one in enumerate(ordered, 1))
    )


def _with_codes(details: Details, key: str, merged: Details) -> Details:
    """Labels with the merged product's key or codes are still on the shelves."""
    attributes = {folded(name): value for name, value in details.attributes.items()}
    codes = [
        (name, value) for name, value in merged.attributes.items() if role_of(name) == Role.CODES
    ]
    for name, value in (*codes, ("former sku", key)):
        values = [*attributes.get(folded(name), "").split(", "), *value.split(", ")]
        joined = {name: ", ".join(filter(None, dict.fromkeys(values)))}
        details = details._replace(attributes=contents.with_attributes(details.attributes, joined))
    return details
