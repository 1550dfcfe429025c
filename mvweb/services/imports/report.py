"""What an import did, or would do."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mvweb.services.catalog.contents import MAX_KEY, NOTHING
from mvweb.services.catalog.differences import Totals
from mvweb.services.imports.listed import Listed
from mvweb.services.imports.planning import Plan
from mvweb.services.imports.shared_pictures import SharedPictures
from search.sources.choices import Guess, ShownTable
from search.sources.files import File
from search.sources.listing import Listing, naming_product

EXAMPLES = 8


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
    def of(cls, plan: Plan, warnings: dict[str, str]) -> Report:
        tally, shared = _Tally(plan), SharedPictures(plan.listed.outcomes)
        for key, product in plan.listed.items():
            tally.add(key, product)
            shared.add(key, product)
        changes = plan.changes.values()
        totals = Totals.of(changes)
        return cls(
            kind=plan.listing.kind,
            is_grouped_by_name=plan.listing.is_grouped_by_name,
            products=tally.usable,
            examples=tally.examples,
            new_products=tally.new_products,
            changed_products=[one.key for one in changes if one.is_changed],
            removed_products=sorted(one.key for one in changes if one.is_removed),
            new_views=tally.new_pictures - tally.new_links,
            known_views=tally.pictures - tally.new_pictures,
            removed_views=totals.removed_pictures,
            removed_confirmed_photos=totals.removed_confirmed_photos,
            new_links=tally.new_links,
            products_with_only_new_links=tally.resting_on_links,
            warnings=warnings,
            is_drastic=bool(warnings),
            left_out=plan.listing.left_out + tally.failures,
            remarks=[*plan.listing.remarks, *plan.remarks, *shared.remarks()],
            products_needing_photos=tally.needing_photos,
            tables=plan.listing.tables,
            guesses=[*plan.listing.guesses, *_missing_files(plan.listing, tally.pictures)],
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


@dataclass
class _Tally:
    """What a report says of the source's products, gathered in one pass over them."""

    plan: Plan
    usable: int = 0
    needing_photos: int = 0
    pictures: int = 0
    # The new links are among these.
    new_pictures: int = 0
    new_links: int = 0
    examples: list[tuple[str, list[str]]] = field(default_factory=list)
    new_products: list[str] = field(default_factory=list)
    resting_on_links: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def add(self, key: str, product: Listed) -> None:
        for cause in product.failures:
            self.failures.append(naming_product(cause, key[:MAX_KEY]))
        if not product.is_usable:
            return
        self.usable += 1
        self.pictures += len({picture.digest for picture in product.pictures})
        if product.needs_photo and not self.plan.before.get(key, NOTHING).pictures:
            self.needing_photos += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append((key, [one.base_name for one in product.pictures[:EXAMPLES]]))
        if difference := self.plan.difference(key, product):
            for picture in difference.added_pictures:
                self.new_pictures += 1
                self.new_links += picture.is_new_link
            if difference.is_new:
                keys = self.resting_on_links if difference.rests_on_links else self.new_products
                keys.append(key)


def _missing_files(listing: Listing, usable_pictures: int) -> Iterator[Guess]:
    """A table that gives paths, none of which is a picture, probably means a web site's."""
    if usable_pictures or not listing.tables:
        return
    if any(isinstance(entry.file, File) for entry in listing.entries):
        yield Guess("base_url", "", "The pictures were looked for as files beside the table.")
