"""What a shop shows of a product: its price, its link and its description, from its attributes."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urljoin, urlsplit

from mvweb.models import Product
from mvweb.services.catalog.amounts import amount_in
from mvweb.services.catalog.storefront import PLACEHOLDER, Storefront
from search.sources.markup import readable
from search.sources.roles import CURRENCY, CURRENCY_SIGNS, NO, Role, best_titled, folded, role_of

STATED_CURRENCY = re.compile(rf"(?<![a-z])({CURRENCY})(?![a-z])", re.IGNORECASE)
SHOWN_APART = {Role.CURRENCY, Role.LINK, Role.DESCRIPTION}


@dataclass(frozen=True)
class Offer:
    # The lowest and the highest of its variants' prices.
    price: float | None
    max_price: float | None
    currency: str | None
    link: str | None
    description: str
    # Its other attributes, as clean text.
    details: dict[str, str]

    @property
    def price_text(self) -> str:
        if self.price is None:
            return ""
        lead = "" if self.price == self.max_price else "from "
        return f"{lead}{self.price:,.2f} {self.currency or ''}".strip()


def offer_of(product: Product) -> Offer:
    shop, attributes = Storefront.of(product.catalog), product.attributes

    def value_of(role: Role) -> str:
        return attributes.get(best_titled(attributes, role), "")

    price_name, stated = best_titled(attributes, Role.PRICE) or "", value_of(Role.PRICE)
    prices = [price for part in stated.split(", ") if (price := amount_in(part)) is not None]
    return Offer(
        price=min(prices, default=None),
        max_price=max(prices, default=None),
        currency=_currency(f"{value_of(Role.CURRENCY)} {stated} {price_name}", shop)
        if prices
        else None,
        link=_link(value_of(Role.LINK), product, shop),
        description=readable(value_of(Role.DESCRIPTION)),
        details={
            name: readable(value)
            for name, value in attributes.items()
            if _is_detail(name, value) and not (name == price_name and prices)
        },
    )


def parent_of(product: Product) -> str:
    """The key that it shares with its variants. Some shops write 0 for a product without any."""
    parent = product.attributes.get(best_titled(product.attributes, Role.PARENT), "")
    return product.key if parent in {"", "0"} else parent


def _is_detail(name: str, value: str) -> bool:
    """That a product is published goes without saying, and that it is a draft does not."""
    role = role_of(name)
    return folded(value) in NO if role == Role.PUBLISHED else role not in SHOWN_APART


def _currency(text: str, shop: Storefront) -> str | None:
    """A code says more than a sign, since many countries have a dollar."""
    found = [CURRENCY_SIGNS.get(sign, sign.upper()) for sign in STATED_CURRENCY.findall(text)]
    own_code = [text.split()[0].upper()] if re.match("[A-Za-z]{3} ", text) else []
    return next(filter(None, [*filter(str.isalpha, own_code + found), shop.currency, *found]), None)


def _link(stated: str, product: Product, shop: Storefront) -> str | None:
    """Only http and https are followed, since a link such as `javascript:` would run."""
    values = {folded(name): value for name, value in product.attributes.items()} | {
        "key": product.key
    }
    try:
        if stated:
            link = urljoin(
                shop.address or "https:", f"//{stated}" if stated.startswith("www.") else stated
            )
        else:
            link = PLACEHOLDER.sub(
                lambda found: quote(values[folded(found[1])], ""), shop.link_pattern
            )
        parts = urlsplit(link)
    except KeyError, ValueError:
        return None
    return link if parts.scheme in {"http", "https"} and parts.hostname else None
