"""Joins a search's hits to the catalogue's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from mvweb.models import Product, View
from search.pipeline.answer import Hit


@dataclass(frozen=True)
class Result:
    hit: Hit
    product: Product
    # The best one first. A product that a code or a word has named may have none.
    views: list[View]
    # What sets it apart from its twins.
    differs: dict[str, str] = field(default_factory=dict)

    @property
    def picture(self) -> str | None:
        return self.views[0].picture if self.views else None


def grouped_results(hits: Sequence[Hit]) -> list[list[Result]]:
    """A list for each product or group of twins. One that has just been removed is left out."""
    products = Product.objects.prefetch_related("views").in_bulk([hit.product for hit in hits])
    results = [
        Result(hit, product, sorted(product.views.all(), key=lambda view: view.pk != hit.best_view))
        for hit in hits
        if (product := products.get(hit.product))
    ]
    groups = groupby(results, lambda result: result.hit.twin_group or result.product.pk)
    return [with_differences(list(group)) for _, group in groups]


def result_of(hit: Hit | None) -> Result | None:
    groups = grouped_results([hit]) if hit else []
    return groups[0][0] if groups else None


def with_differences(results: list[Result]) -> list[Result]:
    """Each with its name and attributes, as far as those are not the same for all."""
    facts = [{"name": result.product.name, **result.product.attributes} for result in results]
    names = dict.fromkeys(name for stated in facts for name in stated)
    differing = [name for name in names if len({stated.get(name) for stated in facts}) > 1]
    return [
        replace(result, differs={name: stated.get(name, "") for name in differing})
        for result, stated in zip(results, facts, strict=True)
    ]
