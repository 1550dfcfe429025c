"""`match`, `uncertain` or `none`, from a probability and from the catalogue's own trials."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from search.arrays import Array
from search.auto.signals import SignalReader, Signals
from search.auto.weights import Weights
from search.evidence.patches import Patches
from search.pipeline.answer import Doubt
from search.pipeline.method import Judge, Judgement
from search.pipeline.query import Query
from search.pipeline.rivals import Rivals
from search.records import Record

# A match needs at least these odds, which is a confidence of 0.9.
MATCH_ODDS = 9
# With fewer products than this to compare with, the signals say less, and the odds must be higher.
ENOUGH_PRODUCTS = 9
# The threshold is read from this top share of the trials.
TAIL = 0.25
# It is raised by this many mean excesses, over the square root of the number of products tried.
CAUTION = 1.25
# A catalogue's own pictures are cleaner than any photo, so this many times more of them may pass.
PLAIN_LENIENCY = 3
# `none` needs lower log odds of the product's presence than nine in ten present trials have. That
# bar is kept within these bounds.
NONE_QUANTILE = 0.1
NONE_BOUNDS = (-0.3, 1.5)
# Where keypoints match, the bar is lower by this much.
DESPITE_KEYPOINTS = 1.5
# The answer is never `none` if all products together are this likely.
LIKELY_PRESENT = 0.75
# The signals compare products, so they cannot see that the photos resemble none of them. Below this
# cosine, the log odds fall by this much for each unit, unless keypoints speak for the best product.
FAINT_COSINE = 0.25
FAINT_PENALTY = 25
# With this share of the first one's probability, another product is named as the cause of doubt.
CLOSE_SECOND = 0.1
# Several photos that give a product this probability leave only its details to be checked, which
# takes a thing whose patches line up.
AGREED = 0.8


@dataclass(frozen=True, eq=False)
class Calibration(Record):
    """The `Signals` of a catalogue's trials, with a row for each."""

    # With the trial's product left out of the catalogue.
    one_photo: Array
    several_photos: Array
    # The same, for studio pictures that were searched with as they are.
    plain: Array
    # With the product in the catalogue.
    present: Array
    # How many different products were left out.
    products: int


NO_TRIALS = np.zeros((0, len(Signals._fields)))
UNCALIBRATED = Calibration(NO_TRIALS, NO_TRIALS, NO_TRIALS, NO_TRIALS, products=1)


@dataclass(frozen=True)
class Thresholds:
    """Where one catalogue's verdicts change, under one set of weights."""

    calibration: Calibration
    weights: Weights
    false_match_rate: float

    def match_log_odds(self, photos: int, is_plain: bool, products: int) -> float:
        """For a query of this many photos, which could be compared with this many products."""
        trials, rate = self.calibration, self.false_match_rate
        log_odds, caution = self.weights.right.log_odds, CAUTION / math.sqrt(trials.products)
        alike = (
            trials.several_photos if photos > 1 and len(trials.several_photos) else trials.one_photo
        )
        bars = [
            math.log(MATCH_ODDS * math.sqrt(max(1, ENOUGH_PRODUCTS / products))),
            exceeded_by(log_odds(alike), rate, caution),
        ]
        if is_plain:  # Trials in cluttered scenes would be too easy a test for it.
            bars.append(exceeded_by(log_odds(trials.plain), PLAIN_LENIENCY * rate, caution))
        return max(bars)

    @cached_property
    def none_log_odds(self) -> float:
        if not len(present := self.calibration.present):
            return NONE_BOUNDS[0]
        unusual = np.quantile(self.weights.present.log_odds(present), NONE_QUANTILE)
        return float(np.clip(unusual, *NONE_BOUNDS))


@dataclass(frozen=True)
class AutoJudge(Judge):
    reader: SignalReader
    thresholds: Thresholds
    patches: Patches

    def judge(self, query: Query, rivals: Rivals) -> Judgement:
        signals, places, gaps, cosine = self.reader.read(query, rivals)
        weights, thresholds = self.thresholds.weights, self.thresholds
        penalty = FAINT_PENALTY * max(0, FAINT_COSINE - cosine) if signals.coverage <= 0 else 0
        log_odds = float(weights.right.log_odds(np.array(signals))) - penalty
        likely = shared_out(probability(log_odds), gaps / weights.temperature)
        by_place = dict(zip(places, likely.tolist(), strict=True))

        is_plain = all(photo.is_studio for photo in query.features(self.reader.encoder))
        if log_odds >= thresholds.match_log_odds(len(query), is_plain, len(places)):
            return Judgement("match", None, by_place, is_final=True)
        has_matches = any(rivals.matches(rival) for rival in range(len(rivals)))
        presence = float(weights.present.log_odds(np.array(signals))) - penalty
        is_unlikely = log_odds < 0 and likely.sum() < LIKELY_PRESENT
        if is_unlikely and presence < thresholds.none_log_odds - DESPITE_KEYPOINTS * has_matches:
            return Judgement("none", None, by_place)
        has_close_second = (likely[1:] > CLOSE_SECOND * likely[0]).any() and likely.sum() > 0.5
        is_likely = log_odds >= math.log(MATCH_ODDS)
        doubt: Doubt = "look_alikes" if has_close_second or is_likely else "unclear"
        is_agreed = len(query) > 1 and by_place[places[0]] >= AGREED
        is_final = is_agreed and not self.patches.line_up(query, rivals)
        return Judgement("uncertain", doubt, by_place, is_final)

    def is_unsure(self, query: Query, rivals: Rivals) -> bool:
        return not self.judge(query, rivals).is_final


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def shared_out(first: float, gaps: Array) -> Array:
    """Each product's probability, from the first one's and from how far behind the others are.

    They fall off as in a softmax, and are scaled down if they would add up to more than 1.
    """
    others = first * np.exp(-gaps[1:])
    return np.append(first, others * min(1, (1 - first) / max(others.sum(), 1e-12)))


def exceeded_by(values: Array, share: float, caution: float = 0) -> float:
    """The value that this share of such values would exceed.

    A high quantile of a hundred values rests on very few of them. So those beyond the start u of
    the top quarter are taken to fall off exponentially, with their mean excess m. The share s of
    all values then lies beyond u + m ln(0.25 / s). `caution` adds that many times m.
    """
    if not len(values) or share >= 1:
        return -math.inf
    start = float(np.quantile(values, 1 - max(share, TAIL)))
    excess = float((values[values >= start] - start).mean())
    return start + excess * (math.log(max(TAIL / share, 1)) + caution)
