from django.http import HttpRequest, HttpResponse
from ninja import Field, File, Form, Router, Schema, UploadedFile

from mvweb.api.schemas import PROBLEMS
from mvweb.services.catalog import catalogs, facets, feedback
from mvweb.services.query import searching
from mvweb.services.query.answer_json import AnswerJson, as_json
from search.errors import InputError
from search.fusion import Fusion
from search.methods import DEFAULT_METHOD, METHODS

router = Router(tags=["Search"])


class Crops(Schema):
    crop: list[str] = Field(
        [], description="One per photo: `left,top,right,bottom` from 0 to 1, or empty for all of it"
    )


class Options(Crops):
    query: str = Field("q1", description="Any label; the answer repeats it")
    method: str = Field(DEFAULT_METHOD, description=", ".join(METHODS))
    fusion: str = Field("", description=f"{', '.join(Fusion)}; empty for the method's own")
    top: int = Field(10, ge=1, le=searching.MAX_TOP)
    where: list[str] = Field([], description="`KEY=VALUE`, by `category`, `words` or an attribute")
    all: bool = Field(
        False, description="Find each product in the photos, and list it in `objects`"
    )


class Confirmation(Crops):
    product: str = Field("", description="The right product's key; empty if it was not found")


@router.post("/catalogs/{catalog}/search", response={200: AnswerJson, **PROBLEMS})
def search(
    request: HttpRequest, catalog: str, photos: File[list[UploadedFile]], options: Form[Options]
) -> AnswerJson:
    """Find the product that one or more photos show. The photos are not stored."""
    if unknown := sorted({*request.GET, *request.POST.keys() - Options.model_fields.keys()}):
        raise InputError(f"Unknown option {unknown[0]!r}; options go in the multipart form")
    found, where = catalogs.find(catalog), facets.parse(filter(None, options.where))
    with searching.turn():
        cropped, boxes = searching.read_uploads(photos, options.crop)
        asked = (found, cropped, options.method, options.fusion, options.top, None, where)
        answer = (
            searching.search_all(*asked)
            if options.all
            else searching.search(*asked, is_framed=any(options.crop))
        )
    return as_json(options.query, answer, boxes)


@router.post("/catalogs/{catalog}/feedback", response={204: None, **PROBLEMS})
def give_feedback(
    request: HttpRequest, catalog: str, photos: File[list[UploadedFile]], told: Form[Confirmation]
) -> HttpResponse:
    """Put a search into the editors' queue."""
    found = catalogs.find(catalog)
    with searching.turn():
        copies = feedback.copies_to_keep(searching.read_uploads(photos, told.crop)[0])
    if told.product:
        feedback.confirm(found, "", copies, told.product)
    else:
        feedback.record_unresolved(found, "", copies)
    return HttpResponse(status=204)
