"""A search's answer as JSON, the same from the API and from `mvweb search --json`."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel, Field

from mvweb.services.catalog.offers import offer_of
from mvweb.services.query.result_rows import Found, FoundAll, Result
from search.fusion import Fusion
from search.images import Edges
from search.imaging.crops import Box
from search.pipeline.answer import Doubt, Verdict
from search.sources.markup import without_entities

BOX = "Left, top, right and bottom, as fractions of the upright photo"


class EvidenceJson(BaseModel):
    photo: int = Field(description="Which of the query's photos, from 0")
    inliers: int = Field(description="Keypoints of that photo that the best view confirms")
    outline: list[tuple[float, float]] = Field(
        description="The product's corners in the upright photo, as fractions of width and height"
    )


class ResultJson(BaseModel):
    product: str = Field(description="The product's key in the catalogue")
    category: str
    distance: float = Field(description="Smaller is nearer. Comparable within one answer only")
    probability: float | None = Field(description="That it is the product in the photos")
    name: str
    attributes: dict[str, str]
    picture: str | None = Field(description="The id of the view that matched best, if it has any")
    evidence: EvidenceJson | None = Field(description="Null unless verification confirmed it")
    code: str | None = Field(description="The barcode or QR code in a photo that put it first")
    printed: str | None = Field(description="The print in a photo that put it first")
    twin_group: str | None = Field(description="The picture that it shares with adjacent results")
    differs: dict[str, str] = Field(description="Its attributes that differ among those twins")
    price: float | None = Field(description="The lowest, if its variants have several")
    max_price: float | None
    currency: str | None
    link: str | None = Field(description="Its page in the shop; always http or https")
    description: str = Field(description="As plain text")
    variants: list[str] = Field(description="With `group`, the keys that share its place")
    thumbnail: str | None = Field(description="For a publishable token, a link for an `img`")


class RegionJson(BaseModel):
    photo: int
    box: Edges = Field(description=BOX)
    searched: bool = Field(description="The results are for this object")
    product: str | None = Field(description="Its likely key, if the photo shows several products")


class ObjectJson(BaseModel):
    photo: int
    box: Edges = Field(description=BOX)
    verdict: Verdict | None
    confidence: float | None
    doubt: Doubt | None
    results: list[ResultJson]


class AnswerJson(BaseModel):
    query: str
    verdict: Verdict | None = Field(
        description="Null for words, similar products, and methods that are not calibrated"
    )
    results: list[ResultJson]
    confidence: float | None = Field(description="The probability that the first result is right")
    doubt: Doubt | None = Field(description="Why the verdict is not `match`, if there is a cause")
    hidden: str | None = Field(description="The key of a good match that the filter left out")
    method: str
    fusion: Fusion
    regions: list[RegionJson] = Field(description="The objects that a closer look has found")
    read: list[str] = Field(description="The lines of print, if they had to be read")
    objects: list[ObjectJson] | None = Field(description="Null unless `all` was asked for")


def as_json(query: str, reply: Found | FoundAll, crops: Sequence[Box] = ()) -> AnswerJson:
    """With `crops`, positions in the cropped photos are given in fractions of the whole ones."""
    found, items = reply if isinstance(reply, FoundAll) else (reply, None)
    crop_of = dict(enumerate(crops))

    def crop(photo: int) -> Box:
        return crop_of.get(photo, Box())

    def results(found: Found, first_photo: int) -> list[ResultJson]:
        return [_result(result, first_photo, crop) for result in found.results]

    answer = found.answer
    return AnswerJson(
        query=query,
        verdict=answer.verdict,
        results=results(
            found, next((item.photo for item in items or () if item.found is found), 0)
        ),
        confidence=_rounded(answer.confidence),
        doubt=answer.doubt,
        hidden=found.hidden.product.key if found.hidden else None,
        method=found.method,
        fusion=answer.fusion,
        regions=[
            RegionJson(
                photo=region.photo,
                box=crop(region.photo).part(region.box),
                searched=region.is_searched,
                product=result.product.key if result else None,
            )
            for region, result in found.regions
        ],
        read=list(answer.read),
        objects=None
        if items is None
        else [
            ObjectJson(
                photo=item.photo,
                box=crop(item.photo).part(item.box),
                verdict=item.found.answer.verdict,
                confidence=_rounded(item.found.answer.confidence),
                doubt=item.found.answer.doubt,
                results=results(item.found, item.photo),
            )
            for item in items
        ],
    )


def _result(result: Result, first_photo: int, crop: Callable[[int], Box]) -> ResultJson:
    """An object is searched with its own photo alone, whose number is then the `first_photo`."""
    hit, product, offer, evidence = result.hit, result.product, offer_of(result.product), None
    if hit.matches:
        photo = first_photo + hit.matches.photo
        outline = crop(photo).in_whole(hit.matches.outline).round(4).tolist()
        evidence = EvidenceJson(photo=photo, inliers=hit.matches.inliers, outline=outline)
    return ResultJson(
        product=product.key,
        category=without_entities(product.category),
        distance=round(hit.distance, 6),
        probability=_rounded(hit.probability),
        name=without_entities(product.name),
        attributes=product.attributes,
        picture=result.picture,
        evidence=evidence,
        code=hit.code,
        printed=hit.printed,
        twin_group=hit.twin_group,
        differs=result.differs,
        price=offer.price,
        max_price=offer.max_price,
        currency=offer.currency,
        link=offer.link,
        description=offer.description,
        thumbnail=None,
        variants=[variant.product.key for variant in result.variants],
    )


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 4)
