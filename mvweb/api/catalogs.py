from typing import Annotated, Any, Literal

from django.http import HttpRequest, HttpResponse
from ninja import Path, Router, Schema

from mvweb.api.schemas import PROBLEMS
from mvweb.models import Catalog
from mvweb.services.storage import pictures

router = Router(tags=["Catalogues"])


class CatalogJson(Schema):
    name: str
    products: int
    methods: list[str]


@router.get("/catalogs", response={200: list[CatalogJson], **PROBLEMS})
def list_catalogs(request: HttpRequest) -> list[dict[str, Any]]:
    """Each catalogue, with the methods that have an index."""
    return [
        {
            "name": catalog.name,
            "products": catalog.product_count,
            "methods": [index.method for index in catalog.indexes.all()],
        }
        for catalog in Catalog.objects.prefetch_related("indexes")
    ]


@router.get("/pictures/{picture}", response={200: None, **PROBLEMS})
def get_picture(
    request: HttpRequest,
    picture: Annotated[str, Path(pattern="^[0-9a-f]{64}$")],
    size: Literal["small", "large"] = "small",
) -> HttpResponse:
    """A result's `picture`, as a JPEG of at most 400 or 1,280 pixels a side."""
    return HttpResponse(pictures.rendition(picture, size), "image/jpeg")
