"""A search's answer as JSON, the same from the API and from `mvweb search --json`."""

from pydantic import BaseModel, Field

from mvweb.services.searching import Answer
from search.evidence import Evidence
from search.fusion import Fusion
from search.index import Verdict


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
    name: str
    attributes: dict[str, str]
    picture: str = Field(description="The id of the view that matched best")
    evidence: EvidenceJson | None = Field(description="Null unless verification confirmed it")


class AnswerJson(BaseModel):
    query: str
    verdict: Verdict | None = Field(description="Null for a method that is not calibrated")
    results: list[ResultJson]
    confidence: float | None = Field(description="The share of absent products that score lower")
    method: str
    fusion: Fusion


def as_json(query: str, answer: Answer) -> AnswerJson:
    return AnswerJson(
        query=query,
        verdict=answer.ranking.verdict,
        confidence=answer.ranking.confidence,
        method=answer.method,
        fusion=answer.fusion,
        results=[
            ResultJson(
                product=result.product.key,
                category=result.product.category,
                distance=round(result.hit.distance, 6),
                name=result.product.name,
                attributes=result.product.attributes,
                picture=result.views[0].picture,
                evidence=_evidence(result.hit.evidence) if result.hit.evidence else None,
            )
            for result in answer.results
        ],
    )


def _evidence(evidence: Evidence) -> EvidenceJson:
    outline = evidence.outline.round(4).tolist()
    return EvidenceJson(photo=evidence.photo, inliers=evidence.inliers, outline=outline)
