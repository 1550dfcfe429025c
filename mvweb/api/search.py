from django.http import HttpRequest
from ninja import Field, File, Form, Router, Schema, UploadedFile

from mvweb.api.schemas import PROBLEMS
from mvweb.services import catalogs, searching
from mvweb.services.answers import AnswerJson, as_json
from search.errors import InputError
from search.fusion import Fusion
from search.methods import DEFAULT_METHOD, METHODS

router = Router(tags=["Search"])


class Options(Schema):
    query: str = Field("q1", description="Any label; the answer repeats it")
    method: str = Field(DEFAULT_METHOD, description=", ".join(METHODS))
    fusion: str = Field("", description=f"{', '.join(Fusion)}; empty for the method's own")
    top: int = Field(10, ge=1, le=searching.MAX_TOP)


@router.post("/catalogs/{catalog}/search", response={200: AnswerJson, **PROBLEMS})
def search(
    request: HttpRequest, catalog: str, photos: File[list[UploadedFile]], options: Form[Options]
) -> AnswerJson:
    """Find the product that one or more photos show."""
    if unknown := sorted({*request.GET, *request.POST.keys() - Options.model_fields.keys()}):
        raise InputError(f"Unknown option {unknown[0]!r}; options go in the multipart form")
    answer = searching.search(
        catalogs.find(catalog),
        searching.read_uploads(photos),
        options.method,
        options.fusion,
        options.top,
    )
    return as_json(options.query, answer)
