"""From hits to results: products whose code was read come first, and twins stay together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from mvweb.models import Catalog, Product, View
from mvweb.services.catalog import facets
from search.index import Hit

MAX_TWINS, MAX_CODES = 100, 8


@dataclass(frozen=True)
class Result:
    hit: Hit
    product: Product
    views: list[View]  # The best one first.
    # The barcode or QR code in a photo that names this product.
    code: str | None = None
    # The picture that it shares with the results beside it, and what sets it apart from them.
    twin_group: str | None = None
    differs: dict[str, str] = field(default_factory=dict)


def named_by(catalog: Catalog, allowed: QuerySet[Product], codes: Sequence[str]) -> dict[int, str]:
    """The products that these codes name, each with its code."""
    named: dict[int, str] = {}
    for code in list(dict.fromkeys(codes))[:MAX_CODES]:
        holders = facets.with_code(allowed, catalog, code).values_list("pk", flat=True)
        named |= dict.fromkeys(holders[:MAX_TWINS], code)
    return named


def arranged(
    catalog: Catalog,
    allowed: QuerySet[Product],
    hits: list[Hit],
    named: dict[int, str],
    top: int,
    is_picture_first: bool,
) -> list[Result]:
    ranked = {hit.product: hit for hit in hits}
    best = View.objects.filter(pk__in=[hit.best_view for hit in hits])
    picture_of = dict(best.values_list("pk", "picture"))
    sharing = _sharing(catalog, allowed, set(picture_of.values()))

    groups = [[replace(ranked.get(pk, Hit(pk, 0, 0)), distance=0)] for pk in named]
    placed = set(named)
    for hit in hits:
        if hit.product not in placed:
            others = sharing[picture_of.get(hit.best_view, "")][: max(top, MAX_TWINS)]
            placed.add(hit.product)
            twins = [replace(hit, product=pk, best_view=v) for v, pk in others if pk not in placed]
            placed.update(twin.product for twin in twins)
            groups.append([hit, *twins])
    if is_picture_first and len(groups) > len(named):
        groups.insert(0, groups.pop(len(named)))
        for group in groups[1 : len(named) + 1]:
            group[0] = replace(group[0], distance=groups[0][0].distance)
    products = Product.objects.prefetch_related("views").in_bulk(placed)
    return [result for group in groups[:top] for result in _results(group, products, named)]


def _sharing(
    catalog: Catalog, allowed: QuerySet[Product], pictures: set[str]
) -> dict[str, list[tuple[int, int]]]:
    """Each picture's views and products. The catalogue is checked here, or SQLite would scan it."""
    views = View.objects.filter(picture__in=pictures).order_by("product")
    rows = list(views.values_list("picture", "pk", "product", "product__catalog"))
    rows = [row for row in rows if row[3] == catalog.pk]
    sharing = defaultdict(list)
    if len(rows) > len(pictures):
        passing = set(allowed.filter(views__picture__in=pictures).values_list("pk", flat=True))
        for picture, view, product, _ in rows:
            if product in passing:
                sharing[picture].append((view, product))
    return sharing


def _results(group: list[Hit], products: dict[int, Product], named: dict[int, str]) -> list[Result]:
    results = [
        Result(
            hit, product, sorted(views, key=lambda v: v.pk != hit.best_view), named.get(product.pk)
        )
        for hit in group
        if (product := products.get(hit.product)) and (views := list(product.views.all()))
    ]
    if len(results) < 2:
        return results
    facts = [{"name": one.product.name, **one.product.attributes} for one in results]
    names = dict.fromkeys(name for own in facts for name in own)
    differing = [name for name in names if len({own.get(name) for own in facts}) > 1]
    return [
        replace(
            result,
            twin_group=results[0].views[0].picture,
            differs={name: own.get(name, "") for name in differing},
        )
        for result, own in zip(results, facts, strict=True)
    ]
