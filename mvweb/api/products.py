from typing import Annotated, Any

from django.http import HttpRequest
from ninja import Field, File, Form, Query, Router, Schema, UploadedFile
from pydantic import ConfigDict, TypeAdapter, ValidationError

from mvweb.api.auth import Token
from mvweb.api.schemas import PROBLEMS
from mvweb.models import Catalog, Product
from mvweb.services.catalog import catalogs, edits, filters, revisions
from mvweb.services.catalog.contents import Details
from mvweb.services.catalog.edits import Edit
from mvweb.services.catalog.revisions import SYNC_WARNING, Revision
from search.errors import InputError

router = Router(tags=["Products"])

ONE = "/catalogs/{catalog}/products/{path:key}"
PAGE = 100


class DetailsJson(Schema):
    model_config = ConfigDict(extra="forbid")

    name: str = ""
    category: str = ""
    attributes: dict[str, str | None] = Field({}, description="Null removes one; others stay")

    def revision(self) -> Revision:
        return Revision(**self.model_dump(exclude_unset=True, include={*DetailsJson.model_fields}))


class ProductEdit(DetailsJson):
    product: str = Field("", description="Its new key")
    cover: str = Field("", description="The id of the picture that is to come first")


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
    change: int | None = Field(None, description="Its id in the history, by which it is undone")
    warning: str | None = Field(None, description="Set if the next sync would overwrite it")
    pictures: list[str] = Field([], description="The ids of the pictures that were sent")
    left_out: list[str] = []

    @classmethod
    def of(cls, catalog: Catalog, edit: Edit, **more: Any) -> Change:
        warning = SYNC_WARNING if catalog.is_synced else None
        return cls(
            job=edit.job.pk, change=edit.change.pk if edit.change else None, warning=warning, **more
        )


class EditedProduct(ProductJson):
    change: int | None
    warning: str | None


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
    found = catalogs.find(catalog)
    added = edits.add_product(found, key, pictures or [], details, links=links)
    return Change.of(found, Edit(added.job, None), pictures=added.pictures, left_out=added.left_out)


@router.get(ONE, response={200: ProductJson, **PROBLEMS}, auth=Token())
def get_product(request: HttpRequest, catalog: str, key: str) -> dict[str, Any]:
    return _as_json(catalogs.find_product(catalogs.find(catalog), key))


@router.patch(ONE, response={200: EditedProduct, **PROBLEMS})
def update_product(
    request: HttpRequest, catalog: str, key: str, given: ProductEdit
) -> dict[str, Any]:
    """Change the fields and attributes that are given."""
    found, new_key = catalogs.find(catalog), given.product.strip() or key
    edit = revisions.revise(found, key, given.revision(), new_key, given.cover or None)
    outcome = Change.of(found, edit).model_dump(include={"change", "warning"})
    return _as_json(catalogs.find_product(found, new_key)) | outcome


@router.delete(ONE, response={200: Change, **PROBLEMS})
def delete_product(request: HttpRequest, catalog: str, key: str) -> Change:
    """No search returns it once this has answered."""
    found = catalogs.find(catalog)
    return Change.of(found, edits.remove_products(found, [key]))


@router.delete("/catalogs/{catalog}/pictures/{picture}", response={200: Change, **PROBLEMS})
def delete_picture(request: HttpRequest, catalog: str, picture: str, product: str) -> Change:
    """Remove one picture from one product. The product stays, also without any picture."""
    found = catalogs.find(catalog)
    return Change.of(found, edits.remove_picture(found, [product], picture))


def _as_json(product: Product) -> dict[str, Any]:
    return {
        "product": product.key,
        "name": product.name,
        "category": product.category,
        "attributes": product.attributes,
        "pictures": [view.picture for view in product.views.all()],
    }
