"""What an import did, or would do."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice

from mvweb.services.catalog.contents import NOTHING
from mvweb.services.catalog.differences import Totals
from mvweb.services.imports.planning import Listed, Plan
from search.sources.choices import Guess, ShownTable
from search.sources.files import File

EXAMPLES = 8
NAMED_HOLDERS = 5
PLACEHOLDER_CATEGORIES = 3
PLACEHOLDER_NAME = re.compile(r"placeholder|\bno.?(image|photo|picture)|coming.?soon", re.I)


@dataclass(frozen=True)
class Report:
    kind: str
    is_grouped_by_name: bool
    products: int
    # Some products, each with the names of its pictures.
    examples: list[tuple[str, list[str]]]
    new_products: list[str]
    changed_products: list[str]
    removed_products: list[str]
    new_views: int
    known_views: int
    removed_views: int
    removed_confirmed_photos: int
    # A preview cannot know whether a new link works, so these are not among the new ones above.
    new_links: int
    products_with_only_new_links: list[str]
    # The guard's, by name. `is_drastic` says whether there are any.
    warnings: dict[str, str]
    is_drastic: bool
    left_out: list[str]
    remarks: list[str]
    # The source names no picture for these, and the catalogue has none.
    products_needing_photos: int
    tables: list[ShownTable]
    guesses: list[Guess]

    @classmethod
    def of(cls, plan: Plan, warnings: dict[str, str]) -> "Report":
        usable = {key: product for key, product in plan.listed.items() if product.is_usable}
        differences, totals = plan.differences, Totals.of(plan.differences)
        new_links = sum(
            picture.is_new_link for one in differences for picture in one.added_pictures
        )
        listed_views = sum(len({one.digest for one in own.pictures}) for own in usable.values())
        return cls(
            kind=plan.listing.kind,
            is_grouped_by_name=plan.listing.is_grouped_by_name,
            products=len(usable),
            examples=[
                (key, [picture.base_name for picture in product.pictures[:EXAMPLES]])
                for key, product in islice(usable.items(), EXAMPLES)
            ],
            new_products=[one.key for one in differences if one.is_new and not one.rests_on_links],
            changed_products=[one.key for one in differences if one.is_changed],
            removed_products=sorted(one.key for one in differences if one.is_removed),
            new_views=totals.new_pictures - new_links,
            known_views=listed_views - totals.new_pictures,
            removed_views=totals.removed_pictures,
            removed_confirmed_photos=totals.removed_confirmed_photos,
            new_links=new_links,
            products_with_only_new_links=[one.key for one in differences if one.rests_on_links],
            warnings=warnings,
            is_drastic=bool(warnings),
            left_out=plan.left_out,
            remarks=[*plan.listing.remarks, *plan.remarks, *_shared_pictures(usable)],
            products_needing_photos=sum(
                product.needs_photo and not plan.before.get(key, NOTHING).pictures
                for key, product in usable.items()
            ),
            tables=plan.listing.tables,
            guesses=[*plan.listing.guesses, *_missing_files(plan)],
        )

    @property
    def summary(self) -> str:
        counts = {
            "New products": len(self.new_products),
            "New pictures": self.new_views,
            "Already there": self.known_views,
            "Left out": len(self.left_out),
        }
        rarer = {
            "Products that need a photo": self.products_needing_photos,
            "Changed products": len(self.changed_products),
            "Removed products": len(self.removed_products),
            "Removed pictures": self.removed_views,
            "Removed confirmed photos": self.removed_confirmed_photos,
            "New links, not downloaded yet": self.new_links,
            "Products that come only if those work": len(self.products_with_only_new_links),
        }
        counts |= {name: count for name, count in rarer.items() if count}
        return " ".join(f"{name}: {count}." for name, count in counts.items())


def _missing_files(plan: Plan) -> Iterator[Guess]:
    """A table that gives paths, none of which is a picture, probably means a web site's."""
    listing, is_read = plan.listing, any(product.pictures for product in plan.listed.values())
    if (
        listing.tables
        and not is_read
        and any(isinstance(one.file, File) for one in listing.entries)
    ):
        yield Guess("base_url", "", "The pictures were looked for as files beside the table.")


def _shared_pictures(listed: Mapping[str, Listed]) -> Iterator[str]:
    uses = Counter(picture.digest for product in listed.values() for picture in product.pictures)
    holders: dict[str, dict[str, str]] = defaultdict(dict)
    for key, product in listed.items():
        for picture in product.pictures:
            if uses[picture.digest] > 1 or PLACEHOLDER_NAME.search(picture.file_name):
                holders[picture.digest][key] = picture.file_name
    for names in sorted(holders.values(), key=len, reverse=True):
        name = next(iter(names.values()))
        keys = ", ".join(islice(names, NAMED_HOLDERS)) + ", ..." * (len(names) > NAMED_HOLDERS)
        categories = {listed[key].details.category for key in names}
        if PLACEHOLDER_NAME.search(name) or len(categories) >= PLACEHOLDER_CATEGORIES:
            yield f"Probably a placeholder: {name}, for {len(names)} of the products ({keys})"
        elif len(names) > 1:
            yield f"Shared picture: {name}, by {len(names)} products ({keys})"
