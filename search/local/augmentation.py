"""Augmented features: what a keypoint's descriptor becomes under other light, angle and size."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import cKDTree

from search.arrays import Array, unit
from search.local.keypoints import SCALE, Keypoints, sift
from search.timing import timed


class Transform(NamedTuple):
    gamma: float = 1
    degrees: float = 0
    scale: float = 1

    def apply(self, grey: Array) -> tuple[Array, Array]:
        """The image on a canvas that holds all of it, and the 2x3 matrix that put it there."""
        matrix = cv2.getRotationMatrix2D((0, 0), self.degrees, self.scale)
        if self.gamma != 1:
            curve = np.round(np.linspace(0, 1, 256) ** (1 / self.gamma) * 255).astype(np.uint8)
            grey = cv2.LUT(grey, curve)
        if (self.degrees, self.scale) == (0, 1):
            return grey, matrix
        height, width = grey.shape[:2]
        corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ matrix[:, :2].T
        matrix[:, 2] = -corners.min(axis=0)
        canvas = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
        return cv2.warpAffine(grey, matrix, canvas), matrix


def transformed_keypoints(grey: Array, transform: Transform) -> Keypoints:
    """Found in the transformed image, with positions and scales mapped back to the original."""
    with timed("Transforms"):
        image, matrix = transform.apply(grey)
    frames, descriptors = sift(image)
    back = cv2.invertAffineTransform(matrix)
    frames[:, :2] = frames[:, :2] @ back[:, :2].T + back[:, 2]
    frames[:, SCALE] /= transform.scale
    return Keypoints(frames, descriptors)


def compatible(original: Keypoints, variants: Keypoints, radius: float, similarity: float) -> Array:
    """For each variant, the most similar original keypoint that passes both tests, or -1."""
    near = cKDTree(variants.frames[:, :2]).sparse_distance_matrix(
        cKDTree(original.frames[:, :2]), radius, output_type="ndarray"
    )
    left, right = (unit(one.descriptors.astype(np.float32)) for one in (variants, original))
    cosines = np.einsum("ij,ij->i", left[near["i"]], right[near["j"]])
    passing = np.flatnonzero(cosines > similarity)
    best_first = passing[np.argsort(-cosines[passing], kind="stable")]
    kept, first = np.unique(near["i"][best_first], return_index=True)
    owners = np.full(len(variants.frames), -1)
    owners[kept] = near["j"][best_first[first]]
    return owners
