"""What `auto` concludes from its trials: a setting, a calibration, and the confused products."""

from collections import Counter
from collections.abc import Callable
from itertools import product as combinations
from itertools import starmap

import numpy as np

from search.arrays import Array, Arrays, bounds_of
from search.auto import rivals
from search.auto.rivals import Setting
from search.auto.samples import PHOTOS, Sample
from search.auto.space import Space
from search.auto.trials import Searcher, Trial, trial_queries
from search.fusion import Fusion

# The plain setting comes first. Posed pictures and scans each show a side worth matching closely.
# Retakes by phone are noisy copies of one look, and their patches also match the shelf behind.
# A held-out retake shares that shelf, so validation would overrate a larger weight for patches.
FOR_POSED = (Fusion.LF_MIN_AVG, Fusion.EF_AVG), (1.0, 0.0, 3.0)
FOR_RETAKES = (Fusion.EF_AVG, Fusion.LF_MIN_AVG), (0.0, 0.3)
NAME_WEIGHTS = (4.0, 0.0)
MOST_CONFUSIONS = 12
CLEARLY = 2.0  # Standard deviations, by a sign test.
# Against a studio picture, a real photo scores about this share of what a synthetic view does.
# Against another phone photo, it may score as much.
REALISM = 0.78
# The catalogue may lack a product's closest sibling, such as another flavour, which would score
# about this share of what the product does.
SIBLING = 0.87
MAX_HANDICAP = 2


def validate(
    sample: Sample, names: Array | None, fit: Callable[[Array], Space], fitted: Arrays
) -> Arrays:
    """Each half of the products is queried in a space that was fitted on the other half.

    `names` has a vector for each of the sample's views.
    """
    queries, products = list(trial_queries(sample)), np.arange(sample.real.products[-1] + 1)
    choices = FOR_RETAKES if sample.is_retake.mean() >= 0.5 else FOR_POSED
    name_weights = (0.0,) if names is None else NAME_WEIGHTS
    settings = list(starmap(Setting, combinations(*choices, name_weights)))
    trials: list[Trial] = []
    for half in (0, 1):
        searcher = Searcher(sample, names, fit(products[products % 2 != half]), fitted)
        trials += [searcher.run(one, settings) for one in queries if one.product % 2 == half]
    return _choice(trials, settings) | _calibration(sample, trials) | _handicap(trials)


def _choice(trials: list[Trial], settings: list[Setting]) -> Arrays:
    """The plain setting, unless one is clearly better and no worse on either kind of query."""
    right = np.array([np.equal(one.winners, one.query.product) for one in trials], int)
    right = right.reshape(len(trials), len(settings))
    gains, is_real = right - right[:, :1], np.array([one.query.is_real for one in trials], bool)
    clarity = gains.sum(axis=0) / np.sqrt(np.maximum(np.abs(gains).sum(axis=0), 1))
    never_worse = (gains[is_real].sum(axis=0) >= 0) & (gains[~is_real].sum(axis=0) >= 0)
    choice = int(np.where(never_worse & (clarity >= CLEARLY), clarity, 0).argmax())
    fusion, *weights = settings[choice]
    return {
        "setting": np.array([list(Fusion).index(fusion), *weights]),
        "right": right[:, choice].astype(bool),
        "is_real": is_real,
    }


def _handicap(trials: list[Trial]) -> Arrays:
    """The noise in a phone photo's score by studio pictures alone, over that by all views."""
    scores = [(one.by_studio, one.present[0]) for one in trials]
    noises = [1 / np.square(pair) - 1 for pair in scores if min(pair) > 0]
    studio, phone = np.maximum(np.median(noises, axis=0), 1e-3) if noises else (1, 1)
    return {"handicap": np.clip([studio / phone], 1, MAX_HANDICAP)}


def _calibration(sample: Sample, trials: list[Trial]) -> Arrays:
    alike = [one for one in trials if not one.query.is_posed] or trials
    scores = np.reshape([(one.present, one.absent) for one in alike], (-1, 2, PHOTOS))
    present, absent = scores.transpose(1, 0, 2)
    absent = np.maximum(absent, SIBLING * present)
    for at, one in enumerate(alike):
        if not one.query.is_real:
            present[at] *= REALISM
            absent[at] *= REALISM if sample.is_studio[sample.sources[one.query.rows]].all() else 1

    confused = Counter(
        tuple(sorted((one.query.product, one.rival)))
        for one in trials
        if one.absent[0] > max(-1, one.present[0] - rivals.REACH / 4)
    )
    pairs = np.array([pair for pair, _ in confused.most_common(MOST_CONFUSIONS)], int)
    firsts = bounds_of(np.bincount(sample.real.products))[:-1]
    return {
        "absent": np.sort(absent.T) if alike else np.ones((PHOTOS, 1)),
        "present": np.sort(present[:, 0] if alike else [1.0]),
        "share": np.array([sample.share]),
        "confused": np.array([view.product for view in sample.views])[firsts][pairs.reshape(-1, 2)],
    }
