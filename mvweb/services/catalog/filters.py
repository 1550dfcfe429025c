"""Narrows a catalogue down to the products that meet some conditions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from mvweb.models import Catalog, Product
from mvweb.services.catalog import facets
from mvweb.services.catalog.amounts import amount_in
from search.errors import InputError
from search.sources.roles import Role, best_titled, folded, role_of

WORDS = ("words", "name")
MAX_CONDITIONS = 32
RANGES = {"<=": "lte", ">=": "gte", "<": "lt", ">": "gt"}
CONDITION = re.compile(r"(.+?)(!=|<=|>=|=|<|>)(.*)", re.DOTALL)


class Condition(NamedTuple):
    key: str
    value: str
    operator: str = "="


Where = Sequence[Condition]


class UnknownAttributeError(InputError):
    def __init__(self, key: str, names: frozenset[str]) -> None:
        # The others may be private.
        self.without_others = f"No product has the attribute {key!r}"
        known = ", ".join(["words", "product", *sorted(names - {"product"})])
        super().__init__(f"{self.without_others}; filter by {known}")


def parse(texts: Iterable[str]) -> Where:
    conditions = []
    for text in texts:
        if not (found := CONDITION.fullmatch(text)):
            raise InputError(f"The filter {text!r} is not KEY=VALUE, KEY!=VALUE or KEY<NUMBER")
        conditions.append(Condition(found[1].strip(), found[3].strip(), found[2]))
    return conditions


def matching(catalog: Catalog, where: Where) -> QuerySet[Product]:
    """A product needs every word, one of the values for each key, and none of the excluded."""
    if len(where) + sum(len(one.value.split()) for one in where if _is_words(one)) > MAX_CONDITIONS:
        raise InputError(f"A filter may have up to {MAX_CONDITIONS} conditions and words")
    products = catalog.products.all()
    wanted, ranges = defaultdict[str, Q](Q), defaultdict[str, Q](Q)
    for condition in where:
        if _is_words(condition):
            products = _by_words(products, condition)
            continue
        name = _facet_name(catalog, folded(condition.key))
        if condition.operator == "=":
            wanted[name] |= _equal(name, condition)
        elif condition.operator == "!=":
            products = products.exclude(pk__in=_holders(catalog, name, _equal(name, condition)))
        else:  # One value must lie within all bounds, and not one below and another above them.
            ranges[name] &= Q(**{f"number__{RANGES[condition.operator]}": _number(condition)})
    for name, test in (*wanted.items(), *ranges.items()):
        products = products.filter(pk__in=_holders(catalog, name, test))
    return products


def _is_words(condition: Condition) -> bool:
    return folded(condition.key) in WORDS


def _by_words(products: QuerySet[Product], condition: Condition) -> QuerySet[Product]:
    if condition.operator in RANGES:
        raise InputError(f"Words can be required or excluded, but have no {condition.operator}")
    for word in folded(condition.value).split():
        has_word = Q(words__contains=word)
        products = products.filter(has_word if condition.operator == "=" else ~has_word)
    return products


def _facet_name(catalog: Catalog, key: str) -> str:
    """`price` also stands for a price under another title, such as "Preis"."""
    names = facets.names(catalog)
    if key in names or key in {"category", "product"}:
        return key
    if key == "price" and (price := best_titled(names, Role.PRICE)):
        return price
    raise UnknownAttributeError(key, names)


def _equal(name: str, condition: Condition) -> Q:
    """Elsewhere a number stays text, since size 1 is not "1 kg"."""
    test, number = Q(value=folded(condition.value)), amount_in(condition.value)
    is_amount = role_of(name) == Role.PRICE or (condition.operator == "!=" and number == 0)
    return test | Q(number=number) if is_amount and number is not None else test


def _number(condition: Condition) -> float:
    if (number := amount_in(condition.value)) is None:
        raise InputError(
            f"{condition.key}{condition.operator} needs a number, not {condition.value!r}"
        )
    return number


def _holders(catalog: Catalog, name: str, test: Q) -> QuerySet[Any]:
    return catalog.facets.filter(test, name=name).values("product")
