"""What helps someone who enters products with a phone: the usual fields, and a check of photos."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mvweb.models import Catalog, Product
from mvweb.services.query import searching
from mvweb.services.query.question import Question
from search.errors import InputError
from search.images import Photo
from search.imaging.barcodes import CodeReader
from search.imaging.sharpness import is_blurred
from search.sources.roles import Role, folded, role_of

LOCATION = "location"
RECENT_PRODUCTS = 50
# A field is usual if this share of the recent products has it.
USUAL_SHARE = 0.3
MOST_FIELDS = 6
TYPED_ROLES = {Role.ATTRIBUTE, Role.PRICE, Role.CODES}
LOOKS_LIKE = 0.7


class Check(NamedTuple):
    blurred: list[bool]
    # A product of the catalogue that the photos probably show.
    known: Product | None


def usual_fields(catalog: Catalog) -> list[str]:
    recent = catalog.products.order_by("-pk").values_list("attributes", flat=True)[:RECENT_PRODUCTS]
    counts = Counter(folded(name) for attributes in recent for name in attributes)
    usual = [
        name
        for name, count in counts.most_common()
        if count >= USUAL_SHARE * len(recent) and role_of(name) in TYPED_ROLES
    ]
    return list(dict.fromkeys([LOCATION, *usual]))[:MOST_FIELDS]


def check(catalog: Catalog, photos: Sequence[Photo]) -> Check:
    blurred = [is_blurred(photo) for photo in photos]
    with suppress(InputError):  # A new catalogue has no index.
        found = searching.search(Question(catalog, photos, top=1, is_quick=True))
        # Twins share their probability.
        if found.groups and sum(one.hit.probability or 0 for one in found.groups[0]) >= LOOKS_LIKE:
            return Check(blurred, found.results[0].product)
    return Check(blurred, None)


def scanned(photo: Photo) -> str:
    """The text of the code that is nearest to the photo's middle."""
    for is_inverted in (False, True):
        if codes := CodeReader(is_inverted).extract([photo])[0].codes:
            return min(codes, key=lambda code: abs(code.x - 0.5) + abs(code.y - 0.5)).text
    raise InputError(
        "No barcode or QR code could be read. Try again from closer, or type the number."
    )
