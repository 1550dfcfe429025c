"""`match`, `uncertain` or `none`, from how products that are absent would score."""

from typing import NamedTuple, TypeVar

import numpy as np

from search.arrays import Array, unit
from search.index import Verdict

# No catalogue's validation is trusted below these cosines. Unrelated things score near zero, and
# a small catalogue has too few look-alikes to show how high a stranger can score.
MATCH_FLOOR, UNCERTAIN_FLOOR = 0.3, 0.2
MIN_LEAD = 0.01
MISSED_SHARE = 0.02
CODE_GAP = 0.2

Number = TypeVar("Number", float, Array)


class Calibration(NamedTuple):
    # Sorted scores of validation queries whose product is left out: a row per number of photos.
    absent: Array
    # Of single photos whose product is present.
    present: Array
    # The share of the catalogue's products that they were searched among.
    share: float

    def judge(
        self, score: float, lead: float, photos: int, false_match_rate: float
    ) -> tuple[Verdict, float]:
        """The verdict, and the share of absent products that would score lower."""
        absent = self.absent[min(photos, len(self.absent)) - 1]
        steps = np.linspace(0, 1, len(absent) + 1)
        confidence = float(np.interp(score, [0, *np.maximum(absent, 0)], steps))
        confidence **= 1 / self.share  # Each further sample of this size is another chance to err.
        if score >= MATCH_FLOOR and confidence >= 1 - false_match_rate:
            return ("match" if lead >= MIN_LEAD else "uncertain"), confidence
        unlikely = min(np.median(absent), np.quantile(self.present, MISSED_SHARE))
        verdict: Verdict = "none" if score < max(unlikely, UNCERTAIN_FLOOR) else "uncertain"
        return verdict, min(confidence, max(score, 0) / MATCH_FLOOR * (1 - false_match_rate))


def contradicts_code(score: float, score_of_coded: float) -> bool:
    """Whether the photos clearly show another product than the one that a code in them names.

    Look-alikes score within `CODE_GAP` of each other, and between those the code decides.
    """
    return score >= MATCH_FLOOR and score - score_of_coded > CODE_GAP


def score_of(photos: Array, views: Array) -> float:
    """The cosine of the means suits views that are alike, and the nearest view's suits others."""
    of_means = unit(photos.mean(axis=0)) @ unit(views.mean(axis=0))
    return float(max(of_means, (photos @ views.T).max(axis=1).mean()))


def with_less_noise(score: Number, share: Number) -> Number:
    """The cosine of two noisy means of one thing, had they this share of their noise's variance."""
    return score / (score**2 + share * (1 - score**2)) ** 0.5
