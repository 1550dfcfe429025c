"""What a catalogue shows to the public, on its shop's own site."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from uuid import UUID

from django.db.models import QuerySet

from mvweb.models import Catalog, Facet, View
from mvweb.services.catalog import facets
from mvweb.services.catalog.filters import WORDS, Where
from mvweb.services.errors import ForbiddenError
from mvweb.services.storage import bulk
from search.arrays import Array
from search.sources.roles import NO, Role, folded, role_of

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
ALWAYS_PUBLIC = {*WORDS, "product", "category", "price"}
# So many products are looked at to learn which attributes a catalogue has.
SAMPLE = 2000


@dataclass(frozen=True)
class Storefront:
    # The shop's address, or the pattern of its products' links.
    address: str = ""
    # For prices that state none.
    currency: str = ""
    public_attributes: Sequence[str] = ()
    # The widget's look.
    colour: str = "#0b6b5d"
    button: str = ""

    @classmethod
    def of(cls, catalog: Catalog) -> Storefront:
        return cls(**catalog.storefront)

    def save(self, catalog: Catalog) -> None:
        Catalog.objects.filter(pk=catalog.pk).update(storefront=asdict(self))

    @property
    def link_pattern(self) -> str:
        """Without a placeholder, it is as Shopify has it."""
        if PLACEHOLDER.search(self.address) or not self.address:
            return self.address
        return self.address.rstrip("/") + "/products/{key}"

    def is_public(self, attribute: str) -> bool:
        return folded(attribute) in self.public_attributes

    def require_public(self, where: Where) -> None:
        """A filter would let anyone find out a private value."""
        for key, _, _ in where:
            if folded(key) not in ALWAYS_PUBLIC and not self.is_public(key):
                raise ForbiddenError(f"{key!r} is not a public attribute")


def attribute_names(catalog: Catalog) -> list[str]:
    """Long values have no facets, so some products are looked at too."""
    sample = catalog.products.values_list("attributes", flat=True)[:SAMPLE]
    names = facets.names(catalog) | {folded(name) for attributes in sample for name in attributes}
    always = {Role.PRICE, Role.CURRENCY, Role.LINK}
    return sorted(name for name in names - ALWAYS_PUBLIC if role_of(name) not in always)


def unpublished(catalog: Catalog) -> Array:
    """The ids of its drafts and its other products that the shop hides."""
    return _unpublished(catalog.uid, catalog.edits, facets.names(catalog))


def public_views(picture: str, catalog: Catalog) -> QuerySet[View]:
    views = View.objects.filter(picture=picture, product__catalog=catalog, is_confirmed=False)
    return views.exclude(product__in=_hiding(catalog.uid, facets.names(catalog)).values("product"))


@lru_cache(maxsize=16)
def _unpublished(uid: UUID, edits: int, names: frozenset[str]) -> Array:
    return bulk.integers(_hiding(uid, names), "product")[0]


def _hiding(uid: UUID, names: frozenset[str]) -> QuerySet[Facet]:
    flags = [name for name in names if role_of(name) == Role.PUBLISHED]
    return Facet.objects.filter(catalog__uid=uid, name__in=flags, value__in=NO)
