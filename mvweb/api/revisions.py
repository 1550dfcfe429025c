"""Operations on several products at once, and on a catalogue's history."""

from datetime import datetime

from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from mvweb import models
from mvweb.api.products import Change, DetailsJson
from mvweb.api.schemas import PROBLEMS
from mvweb.services.catalog import catalogs, edits, exporting, history, revisions
from mvweb.services.catalog.edits import Edit

router = Router(tags=["Products"])

CHANGED = {200: Change, **PROBLEMS}


class Selection(Schema):
    products: list[str] = Field(description="Their keys")


class BulkEdit(Selection, DetailsJson):
    pass


class Merge(Selection):
    into: str = Field(description="The key of the product that stays")


class Move(Schema):
    product: str = Field(description="The key of the product that has the picture")
    to: str


class HistoryEntry(Schema):
    id: int
    title: str
    created: datetime
    is_undone: bool


@router.post("/catalogs/{catalog}/edit", response=CHANGED)
def edit_products(request: HttpRequest, catalog: str, given: BulkEdit) -> Change:
    """Give all these products the same fields and attributes."""
    found = catalogs.find(catalog)
    return Change.of(found, revisions.revise_all(found, given.products, given.revision()))


@router.post("/catalogs/{catalog}/remove", response=CHANGED)
def remove_products(request: HttpRequest, catalog: str, given: Selection) -> Change:
    """All of them, or none if one is unknown."""
    found = catalogs.find(catalog)
    return Change.of(found, edits.remove_products(found, given.products))


@router.post("/catalogs/{catalog}/merge", response=CHANGED)
def merge_products(request: HttpRequest, catalog: str, given: Merge) -> Change:
    """One product gains the others' pictures and codes, and the details that it lacks."""
    found = catalogs.find(catalog)
    return Change.of(found, revisions.merge(found, given.products, given.into))


@router.post("/catalogs/{catalog}/pictures/{picture}/move", response=CHANGED)
def move_picture(request: HttpRequest, catalog: str, picture: str, given: Move) -> Change:
    found = catalogs.find(catalog)
    return Change.of(found, revisions.move_picture(found, given.product, picture, given.to))


@router.get("/catalogs/{catalog}/changes", response={200: list[HistoryEntry], **PROBLEMS})
def list_changes(request: HttpRequest, catalog: str) -> list[models.Change]:
    """The latest 100."""
    return list(catalogs.find(catalog).changes.all()[:100])


@router.post("/catalogs/{catalog}/changes/{change}/undo", response=CHANGED)
def undo_change(request: HttpRequest, catalog: str, change: int) -> Change:
    found = catalogs.find(catalog)
    undone = get_object_or_404(found.changes, pk=change)
    _, job = history.undo(undone)
    return Change.of(found, Edit(job, found.changes.filter(undid=undone).first()))


@router.get("/catalogs/{catalog}/export", response={200: None, **PROBLEMS})
def export_catalog(request: HttpRequest, catalog: str) -> StreamingHttpResponse:
    """A zip of its pictures and a manifest, which imports to the same catalogue."""
    return StreamingHttpResponse(exporting.zip_parts(catalogs.find(catalog)), "application/zip")
