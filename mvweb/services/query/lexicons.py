"""The words of each catalogue's products, kept in step with the database."""

from collections.abc import Callable
from functools import cache

from mvweb.models import Catalog
from mvweb.services.catalog.journal import Followed, Scope
from mvweb.services.catalog.storefront import Storefront
from search.identifiers.product_codes import codes_in
from search.sources.markup import without_entities
from search.sources.roles import CATEGORIES, Role, role_of
from search.words.lexicon import Lexicon, Wording

MAX_VALUE = 200
# The other roles are codes, amounts, flags and prose.
SEARCHED = {Role.ATTRIBUTE, Role.NAME, Role.CATEGORY}


def lexicon_of(catalog: Catalog, is_public: bool) -> Lexicon:
    """A storefront's has no private attribute, whose values its results would give away."""
    public = tuple(Storefront.of(catalog).public_attributes)
    return _lexicon(catalog, public if is_public else None)


@Followed
def _lexicon(scope: Scope, public: tuple[str, ...] | None) -> Lexicon:
    shop = Storefront(public_attributes=public or ())

    @cache
    def is_searched(name: str) -> bool:
        is_shown = public is None or name == CATEGORIES or shop.is_public(name)
        return is_shown and role_of(name) in SEARCHED

    rows = scope.products.values_list("pk", "key", "name", "category", "attributes")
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
