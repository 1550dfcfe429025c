"""Decides what a search's page puts first: one product, a few to choose from, or none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from typing import Any

from mvweb.services.query.result_rows import Found, Result, with_differences

MOST_CANDIDATES = 3
# A further product is offered beside the first if it has this share of the first's probability.
CANDIDATE_SHARE = 0.03
COUNTS = {2: "two", 3: "three"}
VERY_LIKELY = 0.9
MOST_LINES = 8


@dataclass(frozen=True)
class Card:
    """A product, or twins that no photo tells apart."""

    results: Sequence[Result]
    # What sets it apart from the other cards that are offered with it.
    differs: dict[str, str] = field(default_factory=dict)
    # The other products that fill its place.
    variants: Sequence[Result] = ()

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def has_twins(self) -> bool:
        return len(self.results) > 1

    @property
    def title(self) -> str:
        """For twins, the words with which all their names begin."""
        columns = zip(*(result.product.title.split() for result in self.results), strict=False)
        shared = " ".join(
            words[0] for words in takewhile(lambda words: len({*words}) == 1, columns)
        )
        return shared.rstrip(" ,-(") or f"{self.first.product.title} and others"

    @property
    def probability(self) -> float:
        return sum(result.hit.probability or 0 for result in self.results)

    @property
    def likelihood(self) -> str:
        """In words at the ends of the scale, where a figure would claim too much."""
        if self.probability >= VERY_LIKELY:
            return "Very likely"
        return f"{self.probability:.0%} likely" if self.probability >= 0.05 else "Less likely"


def cards_of(found: Found) -> list[Card]:
    return [Card(first, variants=list(chain(*others))) for first, *others in found.places]


def presented(found: Found) -> dict[str, Any]:
    cards, answer = [Card(group) for group in found.groups], found.answer
    count = 0 if answer.verdict == "none" else 1
    if cards and answer.doubt in {"look_alikes", "unclear", "codes"}:
        bar = CANDIDATE_SHARE * cards[0].probability
        count = sum(card.probability >= bar for card in cards[:MOST_CANDIDATES])
    if count > 1:
        compared = with_differences([card.first for card in cards[:count]])
        cards[:count] = [
            Card(
                card.results,
                {name: value for name, value in result.differs.items() if name != "name"},
            )
            for card, result in zip(cards, compared, strict=False)
        ]
    # Variants that are in doubt stand side by side. Otherwise they share a card.
    placed = cards_of(found)
    shown = {result.product.pk for card in cards[:count] for result in card.results}
    return {
        "read": answer.read[:MOST_LINES],
        "first": cards[:count] if count > 1 else placed[:count],
        "others": [card for card in placed if card.first.product.pk not in shown],
        "count": COUNTS.get(count),
    }
