"""A picture's local features."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from search.arrays import Array
from search.images import Photo, shrink
from search.local.augmentation import Transform, compatible, transformed_keypoints
from search.local.keypoints import DETECTORS, Keypoints, root_sift
from search.parallel import on_all_cores
from search.records import Record
from search.timing import timed

FEATURES_VERSION = 1


@dataclass(frozen=True, eq=False)
class LocalFeatures(Record):
    # The width and height at which the keypoints were found.
    size: Array
    # These have a row for each original keypoint.
    frames: Array
    detectors: Array
    # The pool: first the originals' descriptors, then their variants, each with its keypoint's row.
    descriptors: Array
    owners: Array

    @property
    def original_descriptors(self) -> Array:
        return self.descriptors[: len(self.frames)]


@dataclass(frozen=True)
class LocalExtractor:
    record = LocalFeatures

    detectors: tuple[str, ...]
    min_side: int
    max_side: int
    max_keypoints: int
    transforms: tuple[Transform, ...] = ()
    radius: float = 0
    similarity: float = 0

    @property
    def key(self) -> str:
        return f"local{FEATURES_VERSION}-{hashlib.sha256(repr(self).encode()).hexdigest()[:16]}"

    def extract(self, photos: Sequence[Photo]) -> list[LocalFeatures]:
        greys = on_all_cores(
            lambda photo: np.asarray(self.working_image(photo).convert("L")), photos
        )
        # The largest passes go first, so that the cores finish together even on one photo.
        passes: list[Transform | str] = [*sorted(self.transforms, key=lambda one: -one.scale)]
        passes += self.detectors
        found = on_all_cores(self._pass, [(grey, one) for grey in greys for one in passes])
        return [
            self._pool(grey, found[at * len(passes) : (at + 1) * len(passes)])
            for at, grey in enumerate(greys)
        ]

    def working_image(self, photo: Photo) -> Image.Image:
        with timed("Decoding"):
            image = shrink(photo, self.max_side)
        if (factor := self.min_side / max(image.size)) > 1:
            size = (round(image.width * factor), round(image.height * factor))
            return image.resize(size, Image.Resampling.BICUBIC)
        return image

    def _pass(self, work: tuple[Array, Transform | str]) -> Keypoints:
        grey, step = work
        if isinstance(step, Transform):
            return transformed_keypoints(grey, step)
        return DETECTORS[step](grey, self.max_keypoints)

    @timed("Compatibility")
    def _pool(self, grey: Array, found: list[Keypoints]) -> LocalFeatures:
        transformed, detected = found[: len(self.transforms)], found[len(self.transforms) :]
        original = _joined(detected)
        descriptors, owners = original.descriptors, np.arange(len(original.frames))
        if transformed:
            variants = _joined(transformed)
            found_owners = compatible(original, variants, self.radius, self.similarity)
            descriptors = np.concatenate([descriptors, variants.descriptors[found_owners >= 0]])
            owners = np.concatenate([owners, found_owners[found_owners >= 0]])
        sizes = [len(one.frames) for one in detected]
        return LocalFeatures(
            size=np.array(grey.shape[::-1], np.float32),
            frames=original.frames,
            detectors=np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes),
            descriptors=root_sift(descriptors),
            owners=owners.astype(np.int32),
        )


def _joined(parts: list[Keypoints]) -> Keypoints:
    return Keypoints(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
