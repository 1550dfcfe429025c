"""Keypoint detectors, each with SIFT descriptors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from search.arrays import Array
from search.timing import timed

X, Y, SCALE, ANGLE = range(4)
HESSIAN_SCALES = 1.6 * 2 ** (np.arange(-1, 11) / 3)
HESSIAN_THRESHOLD = 4e-4
ORIENTATION_BINS = 36


class Keypoints(NamedTuple):
    frames: Array  # A row of X, Y, SCALE and ANGLE (in degrees) each.
    descriptors: Array


def sift(grey: Array, limit: int = 0) -> Keypoints:
    with timed("SIFT"):
        found, descriptors = _sift(limit).detectAndCompute(grey, None)
    return _unpack(found, descriptors)


def harris(grey: Array, limit: int) -> Keypoints:
    # OpenCV's pyramid needs some room, and so small an image has no features to speak of.
    found = (
        cv2.xfeatures2d.HarrisLaplaceFeatureDetector_create().detect(grey)
        if min(grey.shape) >= 64
        else ()
    )
    strongest = np.argsort([-point.response for point in found], kind="stable")[:limit]
    places = np.array([(*point.pt, point.size / 6) for point in found]).reshape(-1, 3)
    return _describe(grey, places[strongest])


def hessian(grey: Array, limit: int) -> Keypoints:
    """Maxima of the scale-normalised determinant of the Hessian, over position and scale."""
    image, responses = grey.astype(np.float32) / 255, []
    for scale in HESSIAN_SCALES:
        blurred = cv2.GaussianBlur(image, (0, 0), scale)
        xx, yy, xy = (cv2.Sobel(blurred, -1, *order) / 4 for order in ((2, 0), (0, 2), (1, 1)))
        responses.append(np.float32(scale**4) * (xx * yy - xy**2))
    stack = np.stack(responses)
    around = np.stack([cv2.dilate(response, None) for response in responses])
    largest = np.maximum(np.maximum(around[:-2], around[2:]), around[1:-1])
    level, y, x = np.nonzero((stack[1:-1] >= largest) & (stack[1:-1] > HESSIAN_THRESHOLD))
    strongest = np.argsort(-stack[level + 1, y, x], kind="stable")[:limit]
    return _describe(grey, np.column_stack([x, y, HESSIAN_SCALES[level + 1]])[strongest])


DETECTORS: dict[str, Callable[[Array, int], Keypoints]] = {
    "sift": sift,
    "harris": harris,
    "hessian": hessian,
}


def root_sift(descriptors: Array) -> Array:
    """As bytes. Their Euclidean distance is the Hellinger distance between the originals."""
    shares = descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    return np.minimum(np.sqrt(shares) * 512 + 0.5, 255).astype(np.uint8)


def _sift(limit: int = 0) -> Any:
    # Precise upscaling keeps positions unbiased, which the compatibility rule relies on.
    return cv2.SIFT_create(limit, 3, 0.04, 10, 1.6, cv2.CV_8U, True)


def _unpack(found: Sequence[Any], descriptors: Array | None) -> Keypoints:
    if descriptors is None or not len(found):
        return Keypoints(np.empty((0, 4), np.float32), np.empty((0, 128), np.uint8))
    frames = [(*point.pt, point.size / 2, point.angle) for point in found]
    return Keypoints(np.array(frames, np.float32), descriptors)


def _describe(grey: Array, places: Array) -> Keypoints:
    """SIFT descriptors at rows of x, y and scale, each turned to its main gradient."""
    if not len(places):
        return _unpack((), None)
    x, y, scale = places.T
    # OpenCV reads a keypoint's pyramid level from `octave`, which packs octave and layer.
    level = np.clip(
        np.round(3 * np.log2(scale / 1.6)), 0, 3 * int(np.log2(min(grey.shape) / 4 + 1))
    )
    packed = (level // 3 + 256 * (level % 3)).astype(int)
    columns = (x, y, 2 * scale, _orientations(grey, places), np.ones_like(x), packed)
    keypoints = list(map(cv2.KeyPoint, *(column.tolist() for column in columns), strict=True))
    with timed("SIFT"):
        found, descriptors = _sift().compute(grey, keypoints)
    return _unpack(found, descriptors)


def _orientations(grey: Array, places: Array) -> Array:
    steps = np.arange(-5, 6, dtype=np.float32)
    across, down = (grid.ravel() for grid in np.meshgrid(steps, steps))
    x, y, scale = places.astype(np.float32).T[:, :, None]
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1.6)
    patches = cv2.remap(
        smooth, x + scale * across, y + scale * down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    dy, dx = (
        one.reshape(len(places), -1)
        for one in np.gradient(patches.reshape(-1, 11, 11), axis=(1, 2))
    )
    bins = (
        np.round(np.arctan2(dy, dx) / (2 * np.pi) * ORIENTATION_BINS).astype(int) % ORIENTATION_BINS
    )
    votes = np.zeros((len(places), ORIENTATION_BINS))
    weights = np.hypot(dx, dy) * np.exp(-(across**2 + down**2) / 12)
    np.add.at(votes, (np.arange(len(places))[:, None], bins), weights)
    votes += (np.roll(votes, 1, axis=1) + np.roll(votes, -1, axis=1)) * 0.7
    return votes.argmax(axis=1) * 360 / ORIENTATION_BINS
