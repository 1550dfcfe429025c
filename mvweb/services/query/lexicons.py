"""The words of each catalogue's products, kept in step with the database."""

import threading
from collections.abc import Callable

from cachetools import LRUCache, cached

from mvweb.models import Catalog
from mvweb.services.catalog.storefront import Storefront
from search.identifiers.product_codes import codes_in
from search.sources.markup import without_entities
from search.sources.roles import CATEGORIES, Role, role_of
from search.words.lexicon import Lexicon, Wording

MAX_VALUE = 200
# The other roles are codes, amounts, flags and prose.
SEARCHED = {Role.ATTRIBUTE, Role.NAME, Role.CATEGORY}


def _state(catalog: Catalog, is_public: bool) -> object:
    public = tuple(Storefront.of(catalog).public_attributes) if is_public else None
    return catalog.uid, catalog.edits, public


@cached(LRUCache(8), key=_state, condition=threading.Condition())
def lexicon_of(catalog: Catalog, is_public: bool) -> Lexicon:
    """A storefront's has no private attribute, whose values its results would give away."""
    shop = Storefront.of(catalog)

    def is_searched(name: str) -> bool:
        return role_of(name) in SEARCHED and (
            not is_public or name == CATEGORIES or shop.is_public(name)
        )

    rows = catalog.products.order_by("pk").values_list(
        "pk", "key", "name", "category", "attributes"
    )
    return Lexicon(
        Wording(
            product,
            key,
            without_entities(name),
            codes_in(attributes),
            [category, *_values(attributes, is_searched)],
        )
        for product, key, name, category, attributes in rows.iterator()
    )


def _values(attributes: dict[str, str], is_searched: Callable[[str], bool]) -> list[str]:
    return [
        value for name, value in attributes.items() if len(value) <= MAX_VALUE and is_searched(name)
    ]
