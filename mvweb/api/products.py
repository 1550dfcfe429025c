from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile
from pydantic import ConfigDict, TypeAdapter, ValidationError

from mvweb.api.auth import Token
from mvweb.api.schemas import PROBLEMS
from mvweb.models import Product
from mvweb.services.catalog import catalogs, edits, filters
from mvweb.services.catalog.contents import Details
from search.errors import InputError

router = Router(tags=["Products"])

ONE = "/catalogs/{catalog}/products/{path:key}"
PAGE = 100


class DetailsJson(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str = ""
    category: str = ""
    attributes: dict[str, str | None] = Field({}, description="Null removes one; others stay")


class ProductJson(Schema):
    product: str
    name: str
    category: str
    attributes: dict[str, str]
    pictures: list[str]


class NewProduct(Schema):
    product: str = Field(description="Its key")
    name: str = ""
    category: str = ""
    attributes: str = Field("{}", description="A JSON object whose values are texts")
    picture_links: list[str] = Field([], description="Pictures for the server to download")


class Change(Schema):
    job: int = Field(description="The index update. Additions can be found once it is done")
    left_out: list[str] = []


@router.get(
    "/catalogs/{catalog}/products", response={200: list[ProductJson], **PROBLEMS}, auth=Token()
)
def list_products(
    request: HttpRequest,
    catalog: str,
    where: Annotated[list[str] | None, Query()] = None,
    after: str = "",
) -> list[dict[str, Any]]:
    """Up to 100, in order of key. For the next ones, give the last key as `after`."""
    found = filters.matching(catalogs.find(catalog), filters.parse(where or []))
    page = found.filter(key__gt=after).order_by("key").prefetch_related("views")[:PAGE]
    return [_as_json(product) for product in page]


@router.post("/catalogs/{catalog}/products", response={200: Change, **PROBLEMS})
def add_product(
    request: HttpRequest,
    catalog: str,
    new: Form[NewProduct],
    pictures: File[list[UploadedFile] | None] = None,
) -> Change:
    """Create a product, or add pictures to the one with this key. The catalogue must exist."""
    try:
        attributes = TypeAdapter(dict[str, str]).validate_json(new.attributes or "{}")
    except ValidationError:
        raise InputError("attributes: not a JSON object whose values are texts") from None
    details = Details(new.name, new.category, attributes)
    key, links = new.product.strip(), list(filter(None, new.picture_links))
    added = edits.add_product(catalogs.find(catalog), key, pictures or [], details, links=links)
    return Change(job=added.job.pk, left_out=added.left_out)


@router.get(ONE, response={200: ProductJson, **PROBLEMS}, auth=Token())
def get_product(request: HttpRequest, catalog: str, key: str) -> dict[str, Any]:
    return _as_json(catalogs.find_product(catalogs.find(catalog), key))


@router.patch(ONE, response={200: ProductJson, **PROBLEMS})
def update_product(
    request: HttpRequest, catalog: str, key: str, details: DetailsJson
) -> dict[str, Any]:
    """Change the fields and attributes that are given."""
    found = catalogs.find(catalog)
    edits.update_product(found, key, **details.model_dump(exclude_unset=True))
    return _as_json(catalogs.find_product(found, key))


@router.delete(ONE, response={200: Change, **PROBLEMS})
def delete_product(request: HttpRequest, catalog: str, key: str) -> Change:
    """No search returns it once this has answered."""
    return Change(job=edits.remove_products(catalogs.find(catalog), [key]).pk)


@router.delete("/catalogs/{catalog}/pictures/{picture}", response={200: Change, **PROBLEMS})
def delete_picture(request: HttpRequest, catalog: str, picture: str, product: str) -> Change:
    """Remove one picture from one product. The product stays, also without any picture."""
    return Change(job=edits.remove_picture(catalogs.find(catalog), product, picture).pk)


def _as_json(product: Product) -> dict[str, Any]:
    return {
        "product": product.key,
        "name": product.name,
        "category": product.category,
        "attributes": product.attributes,
        "pictures": [view.picture for view in product.views.all()],
    }
