"""A query against `auto`'s index: the nearest products, a closer look at rivals, and a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from search.arrays import Array, Arrays, unit
from search.auto import names, patches, rivals
from search.auto.rivals import Setting
from search.auto.verdict import Calibration, score_of
from search.convnet.encoder import CloseUp
from search.dense import DenseIndex, Outcome, ViewVectors
from search.fusion import Fusion
from search.index import LookAgain

if TYPE_CHECKING:
    from search.auto.method import Auto  # noqa: F401 (the base class names it)


@dataclass(frozen=True)
class EncodedPhoto:
    vector: Array
    embedding: Array
    patches: Array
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
            cache(lambda: self.prepare(look_again(CloseUp(self.method.extractor())), look_again)),
        )

    def vectors(self, encoded: Sequence[EncodedPhoto]) -> Array:
        return np.stack([photo.vector for photo in encoded])

    def for_store(self, vectors: Array) -> Array:
        return unit(vectors @ self.fitted["store_axes"])

    def outdated(self, current: Callable[[], Mapping[int, tuple[str, str]]]) -> Array:
        if not self.method.text_encoder():
            return super().outdated(current)
        if not self._has_names:
            return self.layout.views
        now, newest = current(), self.layout.bounds[1:] - 1
        wanted = names.tags(now.get(product, ("", "")) for product in self.layout.products.tolist())
        return self.layout.views[newest[self._stored("name_tags", newest) != wanted]]

    def decide(
        self,
        encoded: Sequence[EncodedPhoto],
        slots: Array,
        views: ViewVectors,
        distances: Array,
        fusion: Fusion,
    ) -> Outcome:
        fitted, near, lead = self.fitted, rivals.nearest(distances), rivals.REACH
        if len(near) > 1:
            theirs, setting = views.select(near), self._setting(fusion)
            scores = self._compare(encoded, slots[near], theirs, setting)
            if rivals.lead(scores) < self.method.close_up_lead:
                # It counts as one more photo. Close-ups of the other photos would add nothing.
                closer = self._compare([encoded[0].close_up()], slots[near], theirs, setting)
                scores += (closer - scores) / (len(encoded) + 1)
            distances, lead = rivals.reordered(distances, near, scores), rivals.lead(scores)
        score = score_of(self.vectors(encoded), views.of(int(distances.argmin())))
        calibration = Calibration(fitted["absent"], fitted["present"], fitted["share"][0])
        verdict = calibration.judge(score, lead, len(encoded), self.method.false_match_rate)
        return Outcome(distances, score, *verdict)

    def _setting(self, fusion: Fusion) -> Setting:
        given = self.method.model_dump(include={"patch_weight", "name_weight"}, exclude_none=True)
        setting = chosen_setting(self.fitted)._replace(fusion=fusion, **given)
        return setting if self._has_names else setting._replace(name_weight=0)

    def _compare(
        self, encoded: Sequence[EncodedPhoto], slots: Array, views: ViewVectors, setting: Setting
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

        return rivals.compared(distances, setting, patch_scores, embeddings)

    def _matches(self, photo: EncodedPhoto, entry: int) -> Array:
        if (view := int(self.layout.views[entry])) not in photo.matches:
            [stored] = self._stored("patches", np.array([entry]))
            photo.matches[view] = patches.best_matches(photo.patches, stored)
        return photo.matches[view]

    @cached_property
    def _has_names(self) -> bool:
        return all("names" in segment for segment in self.segments)


def chosen_setting(fitted: Arrays) -> Setting:
    fusion, *weights = fitted["setting"].tolist()
    return Setting(list(Fusion)[int(fusion)], *weights)
