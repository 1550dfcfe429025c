"""A search's answer as JSON, the same from the API and from `mvweb search --json`."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from mvweb.services.query.searching import Found
from search.fusion import Fusion
from search.imaging.crops import Box
from search.pipeline.answer import Doubt, Matches, Verdict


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
    picture: str = Field(description="The id of the view that matched best")
    evidence: EvidenceJson | None = Field(description="Null unless verification confirmed it")
    code: str | None = Field(description="The barcode or QR code in a photo that put it first")
    twin_group: str | None = Field(description="The picture that it shares with adjacent results")
    differs: dict[str, str] = Field(description="Its attributes that differ among those twins")


class AnswerJson(BaseModel):
    query: str
    verdict: Verdict | None = Field(description="Null for a method that is not calibrated")
    results: list[ResultJson]
    confidence: float | None = Field(description="The probability that the first result is right")
    doubt: Doubt | None = Field(description="Why the verdict is not `match`, if there is a cause")
    hidden: str | None = Field(description="The key of a good match that the filter left out")
    method: str
    fusion: Fusion


def as_json(query: str, found: Found, boxes: Sequence[Box] = ()) -> AnswerJson:
    answer = found.answer
    return AnswerJson(
        query=query,
        verdict=answer.verdict,
        confidence=_rounded(answer.confidence),
        doubt=answer.doubt,
        hidden=found.hidden.product.key if found.hidden else None,
        method=found.method,
        fusion=answer.fusion,
        results=[
            ResultJson(
                product=result.product.key,
                category=result.product.category,
                distance=round(result.hit.distance, 6),
                probability=_rounded(result.hit.probability),
                name=result.product.name,
                attributes=result.product.attributes,
                picture=result.views[0].picture,
                evidence=_evidence(result.hit.matches, boxes) if result.hit.matches else None,
                code=result.hit.code,
                twin_group=result.hit.twin_group,
                differs=result.differs,
            )
            for result in found.results
        ],
    )


def _rounded(probability: float | None) -> float | None:
    return None if probability is None else round(probability, 4)


def _evidence(evidence: Matches, boxes: Sequence[Box]) -> EvidenceJson:
    box = boxes[evidence.photo] if boxes else Box()
    outline = box.in_whole(evidence.outline).round(4).tolist()
    return EvidenceJson(photo=evidence.photo, inliers=evidence.inliers, outline=outline)
