"""A search's answer as JSON, the same from the API and from `mvweb search --json`."""

from pydantic import BaseModel, Field

from mvweb.services.searching import Answer
from search.fusion import Fusion
from search.index import Verdict


class ResultJson(BaseModel):
    product: str = Field(description="The product's key in the catalogue")
    category: str
    distance: float = Field(description="Smaller is nearer. Comparable within one answer only")
    name: str
    attributes: dict[str, str]
    picture: str = Field(description="The id of the view that matched best")


class AnswerJson(BaseModel):
    query: str
    verdict: Verdict | None = Field(description="Null for a method that is not calibrated")
    results: list[ResultJson]
    method: str
    fusion: Fusion


def as_json(query: str, answer: Answer) -> AnswerJson:
    return AnswerJson(
        query=query,
        verdict=answer.ranking.verdict,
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
            )
            for result in answer.results
        ],
    )
