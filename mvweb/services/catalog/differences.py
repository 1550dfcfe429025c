"""What a change does to each product. A plan, a preview and the history are all lists of these."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mvweb.services.catalog.contents import NOTHING, Picture, ProductState


class FieldChange(NamedTuple):
    label: str
    old: str
    new: str


class Difference(NamedTuple):
    key: str
    before: ProductState
    after: ProductState

    @classmethod
    def from_json(cls, key: str, before: str, after: str) -> Difference:
        return cls(key, ProductState.from_json(before), ProductState.from_json(after))

    def to_json(self) -> tuple[str, str, str]:
        return self.key, self.before.to_json(), self.after.to_json()

    @property
    def is_new(self) -> bool:
        return not self.before.exists

    @property
    def is_removed(self) -> bool:
        return not self.after.exists

    @property
    def is_changed(self) -> bool:
        return self.before.exists and self.after.exists

    @property
    def rests_on_links(self) -> bool:
        """Whether it is a new product none of whose pictures a preview has seen."""
        pictures = self.after.pictures
        return self.is_new and bool(pictures) and all(picture.is_new_link for picture in pictures)

    @property
    def title(self) -> str:
        return self.after.details.name or self.before.details.name or self.key

    @property
    def added_pictures(self) -> list[Picture]:
        return _only_in(self.after, self.before)

    @property
    def removed_pictures(self) -> list[Picture]:
        return _only_in(self.before, self.after)

    @property
    def moved_pictures(self) -> list[Picture]:
        """Those that stay and have another place, as they are afterwards."""
        places = {picture.digest: picture.place for picture in self.before.pictures}
        return [
            one for one in self.after.pictures if places.get(one.digest, one.place) != one.place
        ]

    def _cover_change(self) -> list[FieldChange]:
        if not (self.is_changed and self.moved_pictures):
            return []
        old, new = self.before.pictures[0], self.after.pictures[0]
        return [FieldChange("first picture", old.base_name, new.base_name)]

    @property
    def fields(self) -> list[FieldChange]:
        """The name, category and attributes that differ. A missing one is empty."""
        old, new = self.before.details, self.after.details
        values = [("name", old.name, new.name), ("category", old.category, new.category)]
        values += self._cover_change()
        for name in old.attributes | new.attributes:
            values.append((name, old.attributes.get(name, ""), new.attributes.get(name, "")))
        return [FieldChange(label, was, now) for label, was, now in values if was != now]

    @property
    def only_adds_pictures(self) -> bool:
        return self.is_new or not (
            self.is_removed or self.fields or self.removed_pictures or self.moved_pictures
        )

    @property
    def loses_something(self) -> bool:
        return bool(self.removed_pictures) or any(change.old for change in self.fields)


def between(
    before: Mapping[str, ProductState], after: Mapping[str, ProductState]
) -> list[Difference]:
    """A difference for each product of `after` that is not as it was."""
    return [
        Difference(key, before.get(key, NOTHING), state)
        for key, state in after.items()
        if state != before.get(key, NOTHING)
    ]


class Totals(NamedTuple):
    new_products: int
    changed_products: int
    removed_products: int
    new_pictures: int
    removed_pictures: int
    # No export can bring these back, so they are not counted among the other pictures.
    removed_confirmed_photos: int

    @classmethod
    def of(cls, differences: Iterable[Difference]) -> Totals:
        listed = list(differences)
        removed = [picture for difference in listed for picture in difference.removed_pictures]
        confirmed = sum(picture.is_confirmed for picture in removed)
        return cls(
            new_products=sum(difference.is_new for difference in listed),
            changed_products=sum(difference.is_changed for difference in listed),
            removed_products=sum(difference.is_removed for difference in listed),
            new_pictures=sum(len(difference.added_pictures) for difference in listed),
            removed_pictures=len(removed) - confirmed,
            removed_confirmed_photos=confirmed,
        )

    @property
    def summary(self) -> str:
        return " ".join(
            f"{name.replace('_', ' ').capitalize()}: {count}."
            for name, count in self._asdict().items()
            if count
        )


def _only_in(state: ProductState, other: ProductState) -> list[Picture]:
    if not (state.pictures and other.pictures):
        return list(state.pictures)
    digests = other.digests
    return [picture for picture in state.pictures if picture.digest not in digests]
