"""Close rivals compared patch by patch, where one vector per picture is too coarse."""

from collections.abc import Callable, Sequence

import numpy as np

from search.arrays import Array, Arrays, unit
from search.convnet.encoder import centre_weights
from search.whitening import principal_axes

WIDTH, BYTE_SCALE = 128, 300
VIEWS_EACH = 2
ALONE = 0.25  # What a match counts for when none of its neighbours agrees.


def fit_patches(tokens: Array) -> Arrays:
    centre = tokens.mean(axis=0)
    variances, axes = principal_axes(tokens - centre, WIDTH)
    return {"token_centre": centre, "token_axes": (axes / np.sqrt(variances)).astype(np.float32)}


def whitened(fitted: Arrays, tokens: Array) -> Array:
    return unit((tokens - fitted["token_centre"]) @ fitted["token_axes"])


def as_bytes(patches: Array) -> Array:
    return (patches * BYTE_SCALE).round().clip(-127, 127).astype(np.int8)


def best_matches(photo: Array, view_bytes: Array) -> Array:
    """Two rows, with an item per patch of the photo.

    The first is the cosine to the view's most similar patch. The second is that, reduced unless the
    patches around it match the ones around its match, as they do on one and the same object.
    """
    cosines, side = photo @ view_bytes.astype(np.float32).T, round(len(photo) ** 0.5)
    nearest = cosines.argmax(axis=1)
    places, agreeing = np.divmod(nearest.reshape(side, side), side), np.zeros((side, side))
    for (along, across), votes in ((places, agreeing), ([p.T for p in places[::-1]], agreeing.T)):
        step, drift = np.diff(along, axis=0), np.abs(np.diff(across, axis=0))
        follows = (np.abs(step - 1) <= 1) & (drift <= 1) & (step + drift > 0)
        votes[:-1] += follows
        votes[1:] += follows
    best = cosines[np.arange(len(photo)), nearest] / BYTE_SCALE
    return np.stack([best, best * (ALONE + (1 - ALONE) * agreeing.ravel() / 4)])


def patch_scores(cosines: Sequence[Array], matches: Callable[[int, int, int], Array]) -> Array:
    """How well each rival explains the photos' patches.

    `cosines[rival]` has the shape (photos, views), and `matches(rival, photo, view)` gives
    `best_matches`. A patch counts for more near the centre, and if some rival explains it.
    """
    scores = []
    for photo in range(len(cosines[0])):
        best, credit = np.stack(
            [
                np.max([matches(rival, photo, view) for view in _nearest(own[photo])], axis=0)
                for rival, own in enumerate(cosines)
            ],
            axis=1,
        )
        weights = centre_weights(best.shape[1]) * best.max(axis=0) ** 2
        scores.append(credit @ weights / max(weights.sum(), 1e-12))
    return np.mean(scores, axis=0)


def _nearest(cosines: Array) -> Array:
    return np.argsort(-cosines, kind="stable")[:VIEWS_EACH]
