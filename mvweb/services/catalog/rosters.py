"""What an index is compared with: a catalogue's views, names and codes as they are now."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mvweb.models import Catalog
from mvweb.services.catalog.facets import CODE
from mvweb.services.catalog.journal import Followed, Scope
from mvweb.services.storage import bulk
from search.arrays import Array, is_among
from search.corpus import Name
from search.identifiers.register import Identity, Register


class Roster(NamedTuple):
    """Numbers that each belong to a product, in no order."""

    products: Array
    numbers: Array

    def amended(self, changed: Array, fresh: Roster) -> Roster:
        is_unchanged = ~is_among(self.products, changed)
        return Roster(
            np.append(self.products[is_unchanged], fresh.products),
            np.append(self.numbers[is_unchanged], fresh.numbers),
        )


@Followed
def view_ids(scope: Scope) -> Roster:
    return Roster(*bulk.integers(scope.views, "product", "pk"))


def products_without_views(catalog: Catalog) -> int:
    owners = view_ids(catalog).products
    pictured = np.count_nonzero(np.bincount(owners - owners.min())) if len(owners) else 0
    return max(0, catalog.product_count - int(pictured))


@Followed
def name_tags(scope: Scope) -> Roster:
    rows = scope.products.values_list("pk", "key", "name", "category").iterator()
    tags = [(pk, Name(name or key, category).tag) for pk, key, name, category in rows]
    return Roster(*np.array(tags, np.int64).reshape(-1, 2).T)


@Followed
def register(scope: Scope) -> Register:
    codes = defaultdict(list)
    for code, product in scope.facets.filter(name=CODE).values_list("value", "product").iterator():
        codes[product].append(code)
    rows = scope.products.order_by("pk").values_list("pk", "key", "name").iterator()
    return Register({pk: Identity(key, name, codes.get(pk, ())) for pk, key, name in rows})
