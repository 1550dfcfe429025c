"""An answer as a storefront may see it, and the pictures that its results link to."""

from collections.abc import Callable

from django.core import signing

from mvweb.models import Catalog
from mvweb.services.catalog import storefront
from mvweb.services.catalog.storefront import Storefront
from mvweb.services.errors import NotFoundError
from mvweb.services.query.answer_json import AnswerJson, ResultJson
from mvweb.services.query.result_rows import Found, Result
from mvweb.services.storage import pictures
from search.sources.markup import readable
from search.sources.roles import Role, best_titled

SALT = "mvweb.thumbnail"


def restricted(whole: AnswerJson, found: Found, link_to: Callable[[str], str]) -> AnswerJson:
    """`link_to` makes a URL of a thumbnail's signed name."""
    pairs = zip(whole.results, found.results, strict=True)
    return whole.model_copy(update={"results": [_restricted(*pair, link_to) for pair in pairs]})


def thumbnail(name: str) -> bytes:
    """It is served while the picture is public, and its catalogue has a publishable token."""
    try:
        catalog_id, picture = signing.Signer(salt=SALT, sep=".").unsign(name).split("-")
    except signing.BadSignature:
        raise NotFoundError("No such picture") from None
    catalog = Catalog.objects.filter(pk=catalog_id, tokens__published_key__gt="").first()
    if not (catalog and storefront.public_views(picture, catalog).exists()):
        raise NotFoundError("No such picture")
    return pictures.rendition(picture, "small")


def _restricted(whole: ResultJson, result: Result, link_to: Callable[[str], str]) -> ResultJson:
    """Each field is named here, so that a new one is private until someone decides otherwise."""
    product, shop = result.product, Storefront.of(result.product.catalog)
    picture = next((view.picture for view in result.views if not view.is_confirmed), None)
    name = signing.Signer(salt=SALT, sep=".").sign(f"{product.catalog_id}-{picture}")

    def public(attributes: dict[str, str]) -> dict[str, str]:
        return {key: readable(value) for key, value in attributes.items() if shop.is_public(key)}

    has_description = shop.is_public(best_titled(product.attributes, Role.DESCRIPTION) or "")
    return ResultJson(
        **whole.model_dump(
            include={"product", "name", "category", "distance", "probability", "variants"}
        ),
        **whole.model_dump(include={"price", "max_price", "currency", "link", "code", "printed"}),
        attributes=public(whole.attributes),
        differs=public(whole.differs),
        description=whole.description if has_description else "",
        picture=picture,
        thumbnail=link_to(name) if picture else None,
        evidence=None,
        twin_group=None,
    )
