"""`match`, `uncertain` or `none`, from how products that are absent would score."""

from dataclasses import dataclass

import numpy as np

from search.arrays import Array, unit
from search.pipeline.answer import Verdict
from search.pipeline.method import Judge, Judgement
from search.pipeline.query import Query
from search.pipeline.rivals import Rivals
from search.pipeline.vectors import VectorScorer
from search.records import Record

# No catalogue's trials are trusted below these cosines. Unrelated things score near zero, and
# a small catalogue has too few look-alikes to show how high a stranger can score.
MATCH_FLOOR = 0.3
UNCERTAIN_FLOOR = 0.2
MIN_LEAD = 0.01
MISSED_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Calibration(Record):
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


@dataclass(frozen=True)
class AutoJudge(Judge):
    scorer: VectorScorer
    calibration: Calibration | None
    false_match_rate: float

    def judge(self, query: Query, rivals: Rivals) -> Judgement:
        winner = rivals.slots[[rivals.scores.argmax()]]
        score = score_of(self.scorer.embed(query), self.scorer.views_of(winner).vectors)
        if self.calibration is None:
            return Judgement("uncertain", 0, score)
        return Judgement(
            *self.calibration.judge(score, rivals.lead, len(query), self.false_match_rate), score
        )


def score_of(photos: Array, views: Array) -> float:
    """The cosine of the means suits views that are alike, and the nearest view's suits others."""
    of_means = unit(photos.mean(axis=0)) @ unit(views.mean(axis=0))
    return float(max(of_means, (photos @ views.T).max(axis=1).mean()))
