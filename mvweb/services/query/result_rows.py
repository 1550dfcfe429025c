"""Joins a search's hits to the catalogue's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

from mvweb.models import Product, View
from mvweb.services.catalog.offers import parent_of
from search.imaging.crops import Box
from search.pipeline.answer import Answer, Hit, Region


@dataclass(frozen=True)
class Result:
    hit: Hit
    product: Product
    # The best one first. A product that a code or a word has named may have none.
    views: list[View]
    # What sets it apart from its twins.
    differs: dict[str, str] = field(default_factory=dict)
    # The others that fill its place with it, if that was asked for.
    variants: Sequence[Result] = ()

    @property
    def picture(self) -> str | None:
        return self.views[0].picture if self.views else None


# Groups of twins whose products are variants of one another, the best group first.
Family = list[list[Result]]


@dataclass(frozen=True)
class Found:
    """The library's answer, with the catalogue's rows for its hits."""

    method: str
    answer: Answer
    # Twins are one group.
    groups: list[list[Result]]
    top: int
    # The good match that the filter left out.
    hidden: Result | None
    # Each of the answer's regions, with its product if it has one.
    regions: list[tuple[Region, Result | None]]
    is_grouped: bool

    @classmethod
    def of(
        cls, method: str, answer: Answer, top: int, is_grouped: bool, liked: Product | None = None
    ) -> Found:
        """Where variants fill one place, those of the `liked` product fill none."""
        regions = [(region, result_of(region.hit)) for region in answer.regions]
        groups = grouped_results(answer.hits)
        if liked and is_grouped:
            own = _ties(liked, liked.views.values_list("picture", flat=True).first())
            groups = [
                group
                for group in groups
                if own.isdisjoint(_ties(group[0].product, group[0].picture))
            ]
        return cls(method, answer, groups, top, result_of(answer.hidden), regions, is_grouped)

    @cached_property
    def places(self) -> list[Family]:
        """The best `top`, each with its variants and twins."""
        families: list[Family] = []
        by_tie: dict[tuple[str, str], Family] = {}
        for group in self.groups:
            ties = sorted(
                {tie for result in group for tie in _ties(result.product, result.picture)}
            )
            family = next((by_tie[tie] for tie in ties if tie in by_tie), [])
            if not family:
                families.append(family)
            family.append(group)
            by_tie |= {tie: by_tie.get(tie, family) for tie in ties}
        return families[: self.top]

    @property
    def results(self) -> list[Result]:
        if not self.is_grouped:
            return list(chain(*self.groups))[: self.top]
        families = (list(chain(*family)) for family in self.places)
        return [replace(first, variants=others) for first, *others in families]


class Item(NamedTuple):
    """One of the objects that a search for all has found."""

    photo: int
    box: Box
    found: Found


class FoundAll(NamedTuple):
    # The answer for the likeliest of the items, or for the whole photos if there are none.
    first: Found
    items: list[Item]


def _ties(product: Product, picture: str | None) -> set[tuple[str, str]]:
    """Products that have one of these in common are variants or twins."""
    ties = {("parent", parent_of(product))}
    return ties | {("picture", picture)} if picture else ties


def grouped_results(hits: Sequence[Hit]) -> list[list[Result]]:
    """A list for each product or group of twins. One that has just been removed is left out."""
    rows = Product.objects.select_related("catalog").prefetch_related("views")
    products = rows.in_bulk([hit.product for hit in hits])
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
