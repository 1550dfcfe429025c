"""A picture's original and augmented keypoints, as the AVP paper's first figure shows them."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial import cKDTree

from search.arrays import Array
from search.images import Photo
from search.local.augmentation import Transform, compatible, transformed_keypoints
from search.local.keypoints import sift
from search.local.method import LocalMethod


class Panel(NamedTuple):
    title: str
    image: Image.Image
    # Frames at the place of an original keypoint, and frames that only this image has.
    original: Array
    additional: Array
    kept: int


def keypoint_panels(method: LocalMethod, photo: Photo) -> list[Panel]:
    image = method.extractor().working_image(photo)
    grey = np.asarray(image.convert("L"))
    original = sift(grey, method.max_keypoints)
    panels = [Panel("Original", image, original.frames, original.frames[:0], 0)]
    for title, transform in (("Darker", Transform(1 / 2.1)), ("Brighter", Transform(2.1))):
        found = transformed_keypoints(grey, transform)
        gaps, _ = cKDTree(original.frames[:, :2]).query(found.frames[:, :2])
        is_new = gaps > method.compatible_radius
        owners = compatible(original, found, method.compatible_radius, method.compatible_similarity)
        shown = Image.fromarray(transform.apply(np.asarray(image))[0])
        kept = int((owners >= 0).sum())
        panels.append(Panel(title, shown, found.frames[~is_new], found.frames[is_new], kept))
    return panels
