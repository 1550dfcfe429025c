from mvweb.models.catalog import Catalog, Product, View
from mvweb.models.index import ActiveIndex
from mvweb.models.job import Job
from mvweb.models.queries import QueryList, QueryPhoto
from mvweb.models.token import ApiToken

__all__ = [
    "ActiveIndex",
    "ApiToken",
    "Catalog",
    "Job",
    "Product",
    "QueryList",
    "QueryPhoto",
    "View",
]
