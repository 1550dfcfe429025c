"""A catalogue's products as plain values, which can be compared, planned with and stored."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from mvweb.models import Catalog, View
from search.sources.roles import folded

MAX_KEY = 500
# With more keys than this, reading the whole catalogue is as fast as looking each one up.
MAX_LOOKED_UP = 900


class Details(NamedTuple):
    name: str
    category: str
    attributes: dict[str, str]

    def over(self, other: Details) -> Details:
        """These details, with the other's where these say nothing."""
        if other is NO_DETAILS:
            return self
        attributes = with_attributes(other.attributes, self.attributes)
        return Details(self.name or other.name, self.category or other.category, attributes)

    def only(self, keeps: Callable[[str], bool]) -> Details:
        """With only those of "name", "category" and its attributes that pass."""
        attributes = {name: value for name, value in self.attributes.items() if keeps(folded(name))}
        name = self.name if keeps("name") else ""
        return Details(name, self.category if keeps("category") else "", attributes)


NO_DETAILS = Details("", "", {})


# Those of `models.View` that a `Picture` holds, in its order.
VIEW_COLUMNS = ("picture", "file_name", "is_confirmed", "is_synced", "place")


class Picture(NamedTuple):
    """A view, with the fields that `models.View` explains."""

    digest: str
    file_name: str
    is_confirmed: bool = False
    is_synced: bool = False
    place: int = 0

    @property
    def base_name(self) -> str:
        return self.file_name.rpartition("/")[2]

    @property
    def is_new_link(self) -> bool:
        """In a preview, a link stands in for the digest of a picture that is not downloaded."""
        return ":" in self.digest


class ProductState(NamedTuple):
    """All that a catalogue holds of one product. `NOTHING` stands for one that it lacks."""

    details: Details
    pictures: tuple[Picture, ...]
    exists: bool = True

    @classmethod
    def of(cls, details: Details, pictures: Iterable[Picture]) -> ProductState:
        return cls(details, tuple(sorted(pictures, key=lambda picture: picture.place)))

    @classmethod
    def from_json(cls, text: str) -> ProductState:
        if not text:
            return NOTHING
        details, pictures = json.loads(text)
        return cls(Details(*details), tuple(Picture(*fields) for fields in pictures))

    def to_json(self) -> str:
        return json.dumps([self.details, self.pictures]) if self.exists else ""

    @property
    def digests(self) -> set[str]:
        return {picture.digest for picture in self.pictures}

    def appended(self, pictures: Iterable[Picture]) -> list[Picture]:
        """Its pictures, followed by those of these that it lacks."""
        joined = {picture.digest: picture for picture in self.pictures}
        last_place = self.pictures[-1].place if self.pictures else 0
        for picture in pictures:
            if picture.digest not in joined:
                last_place += 1
                is_placed = picture.place == last_place
                joined[picture.digest] = (
                    picture if is_placed else picture._replace(place=last_place)
                )
        return list(joined.values())


NOTHING = ProductState(NO_DETAILS, (), exists=False)


def read(catalog: Catalog, keys: Collection[str] | None = None) -> dict[str, ProductState]:
    """The products with these keys, or all of them."""
    if catalog.pk is None:
        return {}
    products, views = catalog.products.all(), View.objects.filter(product__catalog=catalog)
    if keys is not None and len(keys) <= MAX_LOOKED_UP:
        products, views = products.filter(key__in=keys), views.filter(product__key__in=keys)
    pictures = defaultdict(list)
    for row in views.values_list("product", *VIEW_COLUMNS):
        pictures[row[0]].append(Picture._make(row[1:]))
    rows = products.order_by("pk").values_list("pk", "key", "name", "category", "attributes")
    return {
        key: ProductState(Details(name, category, attributes), tuple(pictures[pk]))
        for pk, key, name, category, attributes in rows
        if keys is None or key in keys
    }


def with_attributes(held: Mapping[str, str], given: Mapping[str, str | None]) -> dict[str, str]:
    """`held` with the given attributes set, or removed by None. Names ignore letter case."""
    names = {folded(name) for name in given}
    kept = {name: held[name] for name in held if name in given or folded(name) not in names}
    return {name: value for name, value in {**kept, **given}.items() if value is not None}
