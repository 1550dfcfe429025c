import time
from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile

from mvweb.api.auth import Token, token_of
from mvweb.api.schemas import PROBLEMS
from mvweb.services.catalog import catalogs, feedback, filters
from mvweb.services.query import public_answers, searching, usage
from mvweb.services.query.answer_json import AnswerJson, as_json
from mvweb.services.query.question import MAX_TOP, Question, check_count
from mvweb.services.query.result_rows import Found
from search.errors import InputError
from search.fusion import Fusion
from search.imaging.crops import Box
from search.methods import DEFAULT_METHOD, METHODS

router = Router(tags=["Search"])


class Crops(Schema):
    crop: list[str] = Field(
        [], description="One per photo: `left,top,right,bottom` from 0 to 1, or empty for all of it"
    )


class Listing(Schema):
    top: int = Field(10, ge=1, le=MAX_TOP)
    where: list[str] = Field(
        [], description="Such as `category=Tea`, `words=green`, `price<40` or `qty!=0`"
    )
    group: bool = Field(False, description="Let a product's variants and twins fill one place")


class Options(Crops, Listing):
    query: str = Field("q1", description="Any label; the answer repeats it")
    text: str = Field("", description="Words to search by, alone or together with the photos")
    method: str = Field(DEFAULT_METHOD, description=", ".join(METHODS))
    fusion: str = Field("", description=f"{', '.join(Fusion)}; empty for the method's own")
    all: bool = Field(
        False, description="Find each product in the photos, and list it in `objects`"
    )


class Confirmation(Crops):
    product: str = Field("", description="The right product's key; empty if it was not found")


@router.post("/catalogs/{catalog}/search", response={200: AnswerJson, **PROBLEMS})
def search(
    request: HttpRequest,
    catalog: str,
    options: Form[Options],
    photos: File[list[UploadedFile] | None] = None,
) -> AnswerJson:
    """Find a product by photos, by words, or by both. The photos are not stored."""
    if unknown := sorted({*request.GET, *request.POST.keys() - Options.model_fields.keys()}):
        raise InputError(f"Unknown option {unknown[0]!r}; options go in the multipart form")
    question = _question(request, catalog, options)
    with searching.turn():
        cropped, boxes = searching.read_uploads(photos or [], options.crop)
        question = replace(
            question,
            photos=cropped,
            text=options.text.strip(),
            wants_all=options.all,
            method=options.method,
            fusion=options.fusion,
            is_framed=any(options.crop),
        )
        return _answer(request, question, options.query, boxes)


@router.get(
    "/catalogs/{catalog}/products/{path:key}/similar", response={200: AnswerJson, **PROBLEMS}
)
def similar(request: HttpRequest, catalog: str, key: str, options: Query[Listing]) -> AnswerJson:
    """The products that look like this one, without itself."""
    with searching.turn():
        return _answer(request, replace(_question(request, catalog, options), like=key), key, [])


@router.post("/catalogs/{catalog}/feedback", response={204: None, **PROBLEMS}, auth=Token())
def give_feedback(
    request: HttpRequest, catalog: str, photos: File[list[UploadedFile]], told: Form[Confirmation]
) -> HttpResponse:
    """Put a search into the editors' queue."""
    found = catalogs.find(catalog)
    check_count(len(photos))
    with searching.turn():
        copies = feedback.copies_to_keep(searching.read_uploads(photos, told.crop)[0])
    if told.product:
        feedback.confirm(found, "", copies, told.product)
    else:
        feedback.record_unresolved(found, "", copies)
    return HttpResponse(status=204)


def _question(request: HttpRequest, catalog: str, options: Listing) -> Question:
    return Question(
        catalogs.find(catalog),
        top=options.top,
        where=filters.parse(filter(None, options.where)),
        is_grouped=options.group,
        is_public=token_of(request).is_publishable,
    )


def _answer(request: HttpRequest, question: Question, label: str, crops: list[Box]) -> AnswerJson:
    def link_to(thumbnail: str) -> str:
        return request.build_absolute_uri(reverse("thumbnail", args=[thumbnail]))

    started = time.perf_counter()
    reply = searching.answer(question)
    usage.count(question, reply, token_of(request).name, started)
    whole = as_json(label, reply, crops)
    if not question.is_public:
        return whole
    assert isinstance(reply, Found)  # A storefront cannot ask for all objects.
    return public_answers.restricted(whole, reply, link_to)
