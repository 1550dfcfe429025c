"""Geometric verification: do a photo's and a view's keypoints agree on one homography?"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from search.arrays import Array, unit
from search.local.keypoints import ANGLE, SCALE, Keypoints
from search.pipeline.answer import Matches

MAX_TURN_DEGREES = 35
MAX_ZOOM_OCTAVES = 0.8
MAX_DRIFT = 0.45  # How far a match may miss the spot that a seed predicts, per distance from it.
MAX_SEEDS = 100
COVERAGE_GRID = 6
CENTRE_FALLOFF = np.array([8, 4])  # Across and down.
MAX_ZOOM, MAX_SQUEEZE, MIN_EXTENT = 12, 5, 8


class Fit(NamedTuple):
    homography: Array  # From the view's pixels to the photo's.
    photo_points: Array
    view_points: Array


@dataclass(frozen=True)
class Verifier:
    ratio: float
    tolerance: float
    min_inliers: int

    def __call__(self, photo: Keypoints, view: Keypoints) -> Fit | None:
        """Both need descriptors of unit length: see `for_matching`."""
        if min(len(photo.frames), len(view.frames)) < self.min_inliers:
            return None
        ours, theirs = matches(photo.descriptors, view.descriptors, self.ratio)
        if len(ours) < self.min_inliers:
            return None
        target, source = photo.frames[ours], view.frames[theirs]
        # Most matches with a wrong view are noise, on which RANSAC would spend all its iterations.
        agreeing = _agreeing(source, target, self.tolerance)
        if agreeing.sum() < self.min_inliers:
            return None
        homography, _ = cv2.findHomography(
            source[agreeing, :2], target[agreeing, :2], cv2.RANSAC, self.tolerance, maxIters=200
        )
        if homography is None:
            return None
        misses = np.linalg.norm(project(homography, source[:, :2]) - target[:, :2], axis=1)
        target, source = target[misses < self.tolerance, :2], source[misses < self.tolerance, :2]
        distinct = np.intersect1d(_first_at_each_pixel(target), _first_at_each_pixel(source))
        if len(distinct) < self.min_inliers or not is_plausible(homography, box(source[distinct])):
            return None
        return Fit(homography, target[distinct], source[distinct])


def as_matches(fit: Fit, photo: int, photo_size: Array, frames: Array, view_size: Array) -> Matches:
    """The outline holds all the view's keypoints, or only the inliers if the fit is local."""
    corners = box(frames[:, :2])
    if not is_plausible(fit.homography, corners):
        corners = box(fit.view_points)
    outline = project(fit.homography, corners) / photo_size
    points = (fit.photo_points / photo_size, fit.view_points / view_size)
    aspects = (float(width / height) for width, height in (photo_size, view_size))
    photo_aspect, view_aspect = aspects
    return Matches(photo, *points, outline, photo_aspect, view_aspect, _coverage(fit, frames))


def _coverage(fit: Fit, frames: Array) -> float:
    """Of the cells of a grid over the view that have keypoints, the share that has an inlier."""
    corner, size = frames[:, :2].min(axis=0), np.ptp(frames[:, :2], axis=0) + 1

    def cells(points: Array) -> int:
        return len(np.unique(((points - corner) / size * COVERAGE_GRID).astype(int), axis=0))

    return cells(fit.view_points) / cells(frames[:, :2])


def central_weight(points: Array, size: Array) -> float:
    """Of distinct points. The edges count for little, since they often show the shelf's others."""
    offsets = points[_first_at_each_pixel(points)] / size - 0.5
    return float(np.exp(-(offsets**2) @ CENTRE_FALLOFF).sum())


def for_matching(frames: Array, descriptors: Array) -> Keypoints:
    return Keypoints(frames, unit(descriptors.astype(np.float32)))


def matches(ours: Array, theirs: Array, ratio: float) -> tuple[Array, Array]:
    """The rows of the pairs that pass Lowe's ratio test, the clearest first."""
    cosines, rows = ours @ theirs.T, np.arange(len(ours))
    nearest = cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    cosines[rows, nearest] = -1
    squared_ratios = (1 - best) / np.maximum(1 - cosines.max(axis=1), 1e-6)
    passing = np.argsort(squared_ratios, kind="stable")[: (squared_ratios < ratio**2).sum()]
    return passing, nearest[passing]


def project(homography: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points[None].astype(np.float64), homography)[0]


def box(points: Array) -> Array:
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def is_plausible(homography: Array, corners: Array) -> bool:
    """Could a camera see this box so? Not if it is mirrored, folded, flattened or a speck."""
    sides, seen = (
        np.roll(one, -1, axis=0) - one for one in (corners, project(homography, corners))
    )
    lengths, seen_lengths = np.linalg.norm(sides, axis=1), np.linalg.norm(seen, axis=1)
    if min(lengths.min(), seen_lengths.min()) < MIN_EXTENT:
        return False
    following = np.roll(seen, -1, axis=0)
    turns = seen[:, 0] * following[:, 1] - seen[:, 1] * following[:, 0]
    sines, zooms = turns / (seen_lengths * np.roll(seen_lengths, -1)), seen_lengths / lengths
    is_in_range = zooms.min() > 1 / MAX_ZOOM and zooms.max() < MAX_ZOOM
    return bool(sines.min() > 0.3 and is_in_range and zooms.max() < MAX_SQUEEZE * zooms.min())


def _agreeing(source: Array, target: Array, tolerance: float) -> Array:
    """The largest set of matches that roughly share one match's turn, zoom and shift."""
    turn = np.radians(target[:, ANGLE] - source[:, ANGLE])
    zoom = np.log2(target[:, SCALE] / source[:, SCALE])
    here, there = (frames[:, 0] + 1j * frames[:, 1] for frames in (source, target))
    seeds = (slice(MAX_SEEDS), None)
    predicted = (2**zoom * np.exp(1j * turn))[seeds] * (here - here[seeds])
    agree = (
        (np.cos(turn - turn[seeds]) > np.cos(np.radians(MAX_TURN_DEGREES)))
        & (np.abs(zoom - zoom[seeds]) < MAX_ZOOM_OCTAVES)
        & (np.abs(there - there[seeds] - predicted) < tolerance + MAX_DRIFT * np.abs(predicted))
    )
    return agree[agree.sum(axis=1).argmax()]


def _first_at_each_pixel(points: Array) -> Array:
    return np.unique(np.round(points) @ [1, 65536], return_index=True)[1]
