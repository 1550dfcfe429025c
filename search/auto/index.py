"""A query against `auto`'s index: the nearest products, a closer look at rivals, and a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array, Arrays, unit
from search.auto import names, patches, rivals
from search.auto.rivals import Setting
from search.auto.verdict import Calibration, score_of, with_less_noise
from search.convnet.encoder import CloseUp
from search.corpus import Corpus
from search.dense import DenseIndex, Outcome, ViewVectors
from search.fusion import Fusion
from search.index import REFIT_SHARE, LookAgain

if TYPE_CHECKING:
    from search.auto.method import Auto  # noqa: F401 (the base class names it)


@dataclass(frozen=True)
class EncodedPhoto:
    vector: Array
    embedding: Array
    patches: Array
    is_studio: bool
    # Its centre, enlarged. That is another pass through the encoder, so it waits until needed.
    close_up: Callable[[], "EncodedPhoto"]
    # Patch matches by view id. They do not depend on the fusion, so an evaluation reuses them.
    matches: dict[int, Array] = field(default_factory=dict)


class AutoIndex(DenseIndex["Auto"]):
    @property
    def fusion(self) -> Fusion:
        return self.method.fusion or chosen_setting(self.fitted).fusion

    def prepare(self, features: Arrays, look_again: LookAgain) -> EncodedPhoto:
        return EncodedPhoto(
            self.method.vector(self.fitted, features),
            features["embedding"],
            patches.whitened(self.fitted, features["tokens"]),
            features["is_studio"].item(),
            cache(lambda: self.prepare(look_again(CloseUp(self.method.extractor())), look_again)),
        )

    def vectors(self, encoded: Sequence[EncodedPhoto]) -> Array:
        return np.stack([photo.vector for photo in encoded])

    def for_store(self, vectors: Array) -> Array:
        return unit(vectors @ self.fitted["store_axes"])

    def outdated(self, current: Callable[[], Mapping[int, tuple[str, str]]]) -> Array:
        reads_names = self.method.text_encoder() is not None
        if not self._has("is_studio") or (reads_names and not self._has("names")):
            return self.layout.views
        if not reads_names:
            return super().outdated(current)
        now, newest = current(), self.layout.bounds[1:] - 1
        wanted = names.tags(now.get(product, ("", "")) for product in self.layout.products.tolist())
        return self.layout.views[newest[self._stored("name_tags", newest) != wanted]]

    def needs_refit(self, added: Corpus) -> bool:
        """Phone photos that the space was not fitted on attract queries for other products."""
        fitted_on, *appended = ((~segment["is_studio"]).sum() for segment in self.segments)
        new = sum(not one["is_studio"].item() for one in added.features(self.method.extractor()))
        return new > 0 and new + sum(appended) >= REFIT_SHARE * fitted_on

    def decide(
        self,
        encoded: Sequence[EncodedPhoto],
        slots: Array,
        views: ViewVectors,
        distances: Array,
        fusion: Fusion,
    ) -> Outcome:
        photos, shares = self.vectors(encoded), self._noise_shares(encoded, slots)
        distances = _levelled(distances, shares)
        fitted, near, lead = self.fitted, rivals.nearest(distances), rivals.REACH
        if len(near) > 1:
            theirs, setting = views.select(near), self._setting(fusion)
            compare = partial(self._compare, slots[near], theirs, shares[near], setting)
            scores = compare(encoded)
            if rivals.lead(scores) < self.method.close_up_lead:
                # It counts as one more photo. Close-ups of the other photos would add nothing.
                clearest = (photos @ theirs.vectors.T).max(axis=1).argmax()
                closer = compare([encoded[clearest].close_up()])
                scores += (closer - scores) / (len(encoded) + 1)
            distances, lead = rivals.reordered(distances, near, scores), rivals.lead(scores)
        score = score_of(photos, views.of(int(distances.argmin())))
        calibration = Calibration(fitted["absent"], fitted["present"], fitted["share"][0])
        verdict = calibration.judge(score, lead, len(encoded), self.method.false_match_rate)
        return Outcome(distances, score, *verdict)

    def _setting(self, fusion: Fusion) -> Setting:
        given = self.method.model_dump(include={"patch_weight", "name_weight"}, exclude_none=True)
        setting = chosen_setting(self.fitted)._replace(fusion=fusion, **given)
        return setting if self._has("names") else setting._replace(name_weight=0)

    def _noise_shares(self, encoded: Sequence[EncodedPhoto], slots: Array) -> Array:
        """What puts products with studio pictures alone on a level with those that have photos."""
        [handicap] = self.fitted.get("handicap", [1])
        if handicap == 1 or all(photo.is_studio for photo in encoded):
            return np.ones(len(slots))
        return handicap ** (self._lacks_photos.mean() - self._lacks_photos[slots])

    def _compare(
        self,
        slots: Array,
        views: ViewVectors,
        shares: Array,
        setting: Setting,
        encoded: Sequence[EncodedPhoto],
    ) -> Array:
        photos, starts = self.vectors(encoded), self.layout.bounds[slots]
        [[distances]] = views.distances(photos, np.array([0, len(photos)]), [setting.fusion])

        def patch_scores() -> Array:
            return patches.patch_scores(
                [views.cosines(photos, rival) for rival in range(len(slots))],
                lambda rival, photo, view: self._matches(encoded[photo], starts[rival] + view),
            )

        def embeddings() -> tuple[Array, Array, Array]:
            entries, bounds = self.layout.select(slots)
            pictures = self._stored("embeddings", entries).astype(np.float32)
            return (
                unit(np.sum([photo.embedding for photo in encoded], axis=0)),
                unit(np.add.reduceat(pictures, bounds[:-1])),
                self._stored("names", entries[bounds[1:] - 1]).astype(np.float32),
            )

        return rivals.compared(_levelled(distances, shares), setting, patch_scores, embeddings)

    def _matches(self, photo: EncodedPhoto, entry: int) -> Array:
        if (view := int(self.layout.views[entry])) not in photo.matches:
            [stored] = self._stored("patches", np.array([entry]))
            photo.matches[view] = patches.best_matches(photo.patches, stored)
        return photo.matches[view]

    def _has(self, name: str) -> bool:
        return all(name in segment for segment in self.segments)

    @cached_property
    def _lacks_photos(self) -> Array:
        is_studio = self._stored("is_studio", np.arange(len(self.layout.views)))
        return np.logical_and.reduceat(is_studio, self.layout.bounds[:-1])


def _levelled(distances: Array, shares: Array) -> Array:
    if (shares == 1).all():
        return distances
    return np.sqrt(2 - 2 * with_less_noise(np.clip(1 - distances**2 / 2, -1, 1), shares))


def chosen_setting(fitted: Arrays) -> Setting:
    fusion, *weights = fitted["setting"].tolist()
    return Setting(list(Fusion)[int(fusion)], *weights)
