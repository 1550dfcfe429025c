from typing import Annotated, Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Path, Router, Schema, Status

from mvweb.api.auth import EditorToken, token_of, within_reach
from mvweb.api.schemas import PROBLEMS
from mvweb.models import Catalog
from mvweb.services.catalog import catalogs, lifecycle
from mvweb.services.indexes import open_indexes
from mvweb.services.storage import pictures

router = Router(tags=["Catalogues"])


class CatalogJson(Schema):
    name: str
    products: int
    methods: list[str]


class CatalogStateJson(CatalogJson):
    unsearchable_pictures: int = Field(description="Pictures that wait for an index update")


@router.get("/catalogs", response={200: list[CatalogJson], **PROBLEMS})
def list_catalogs(request: HttpRequest) -> list[dict[str, Any]]:
    """Each catalogue, with the methods that have an index."""
    reachable = Catalog.objects.filter(**within_reach(request, "pk"))
    return [_as_json(catalog) for catalog in reachable.prefetch_related("indexes")]


@router.get("/catalogs/{catalog}", response={200: CatalogStateJson, **PROBLEMS})
def get_catalog(request: HttpRequest, catalog: str) -> dict[str, Any]:
    found = catalogs.find(catalog)
    return _as_json(found) | {"unsearchable_pictures": open_indexes.unsearchable_pictures(found)}


@router.put(
    "/catalogs/{catalog}",
    response={200: CatalogJson, 201: CatalogJson, **PROBLEMS},
    auth=EditorToken(),
)
def create_catalog(request: HttpRequest, catalog: str) -> Status[dict[str, Any]]:
    """Create an empty catalogue. One that exists stays as it is, and the answer is 200."""
    found, is_new = lifecycle.create(catalog)
    return Status(201 if is_new else 200, _as_json(found))


@router.delete("/catalogs/{catalog}", response={204: None, **PROBLEMS}, auth=EditorToken())
def delete_catalog(request: HttpRequest, catalog: str) -> HttpResponse:
    """Its evaluations, trained models and jobs go for good. The rest is kept for 30 days."""
    lifecycle.delete(catalogs.find(catalog))
    return HttpResponse(status=204)


@router.get("/pictures/{picture}", response={200: None, **PROBLEMS})
def get_picture(
    request: HttpRequest,
    picture: Annotated[str, Path(pattern="^[0-9a-f]{64}$")],
    size: Literal["small", "large"] = "small",
) -> HttpResponse:
    """A result's `picture`, as a JPEG of at most 400 or 1,280 pixels a side."""
    token = token_of(request)
    return HttpResponse(
        pictures.served(picture, size, token.is_editor, token.catalog), "image/jpeg"
    )


def _as_json(catalog: Catalog) -> dict[str, Any]:
    methods = [index.method for index in catalog.indexes.all() if index.view_count]
    return {"name": catalog.name, "products": catalog.product_count, "methods": methods}
