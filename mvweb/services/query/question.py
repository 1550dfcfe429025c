"""What a search asks, in one record for the page, the API and the command."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mvweb.models import Catalog
from mvweb.services.catalog import filters, storefront
from mvweb.services.catalog.storefront import Storefront
from mvweb.services.errors import ForbiddenError
from mvweb.services.storage import bulk
from mvweb.services.storage.pictures import RECENT
from search.errors import InputError
from search.features import CachedStore
from search.fusion import Fusion
from search.images import Photo
from search.methods import DEFAULT_METHOD
from search.pipeline.query import Query

MAX_PHOTOS = 16
MAX_TOP = 1000
MAX_TEXT = 500
# With more, a storefront's key could list the catalogue, or hold the server up.
MAX_PUBLIC_TOP = 48
MAX_PUBLIC_PHOTOS = 4


@dataclass(frozen=True)
class Question:
    catalog: Catalog
    photos: Sequence[Photo] = ()
    text: str = ""
    # The key of a product, for those that are like it.
    like: str | None = None
    # Each object in the photos is searched for.
    wants_all: bool = False

    method: str = DEFAULT_METHOD
    fusion: str | None = None
    top: int = 10
    settings: Mapping[str, Any] = field(default_factory=dict)
    where: filters.Where = ()
    # A product's variants and twins fill one of the `top` places.
    is_grouped: bool = False
    # It comes from a storefront.
    is_public: bool = False
    # `Query` explains these two.
    is_framed: bool = False
    is_quick: bool = False

    def check_options(self) -> None:
        """Those that do not depend on the photos and the words."""
        if not 0 < self.top <= MAX_TOP:
            raise InputError(f"top must be between 1 and {MAX_TOP}")
        if self.fusion:
            Fusion.named(self.fusion)
        if self.is_public:
            Storefront.of(self.catalog).require_public(self.where)
        try:
            filters.matching(self.catalog, self.where)
        except filters.UnknownAttributeError as error:
            raise InputError(error.without_others) if self.is_public else error from None

    def check(self) -> None:
        self.check_options()
        if len(self.text) > MAX_TEXT:
            raise InputError(f"The words may have up to {MAX_TEXT} characters")
        check_count(len(self.photos), is_needed=not (self.text or self.like is not None))
        if self.like is not None and (self.photos or self.text):
            raise InputError("Similar products are found by a key alone, without photos or words")
        if self.wants_all and (self.text or not self.photos):
            raise InputError("Finding all products takes photos, and no words")
        if self.text and self.method != DEFAULT_METHOD:
            raise InputError("Words need the default method")
        if self.is_public:
            self._check_public()

    @property
    def chosen_fusion(self) -> Fusion | None:
        return Fusion.named(self.fusion) if self.fusion else None

    def query(self) -> Query:
        where, catalog = self.where, self.catalog
        among = bulk.integers(filters.matching(catalog, where), "pk")[0] if where else None
        query = Query.of(self.photos, among)
        return replace(
            query,
            store=CachedStore(query.store, RECENT),
            absent=storefront.unpublished(catalog) if self.is_public else None,
            is_framed=self.is_framed,
            is_quick=self.is_quick,
        )

    def _check_public(self) -> None:
        if self.wants_all or self.fusion or self.method != DEFAULT_METHOD:
            raise ForbiddenError("A publishable token cannot use `all`, `method` or `fusion`")
        if self.top > MAX_PUBLIC_TOP or len(self.photos) > MAX_PUBLIC_PHOTOS:
            raise ForbiddenError(
                f"A publishable token has up to {MAX_PUBLIC_TOP} results "
                f"and {MAX_PUBLIC_PHOTOS} photos"
            )


def check_count(photos: int, is_needed: bool = True) -> None:
    least = 1 if is_needed else 0
    if not least <= photos <= MAX_PHOTOS:
        raise InputError(
            f"A query needs words or 1 to {MAX_PHOTOS} photos, and this one has {photos}"
        )
