"""Keypoints see no colour, so they match a green pack to its red sibling. This notices."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from search.arrays import Array
from search.images import Photo, decode
from search.local.verification import project
from search.pipeline.answer import Matches
from search.records import Record

SIDE = 64
SAMPLES_ACROSS = 16
# It is added to each colour, since the ratios of dark ones are mostly noise.
DARK = 12
# Areas whose colours vary by much less than this have nothing to disagree about.
COLOURLESS = 1


@dataclass(frozen=True, eq=False)
class ColourGrid(Record):
    # Red against green, and both against blue, as logarithms of ratios. Shadows leave those as
    # they are, and the colour of the light shifts them all alike.
    opponents: Array

    def at(self, points: Array) -> Array:
        columns, rows = (points * SIDE).clip(0, SIDE - 1).astype(int).T
        return self.opponents[rows, columns].astype(np.float32)


class Colours:
    key = "colours1"
    record = ColourGrid

    def extract(self, photos: Sequence[Photo]) -> list[ColourGrid]:
        return [_grid(photo) for photo in photos]


COLOURS = Colours()


def agreement(photo: ColourGrid, view: ColourGrid, matches: Matches) -> float:
    """The correlation of the colours over the area that the keypoints match, from -1 to 1."""
    homography, _ = cv2.findHomography(matches.view_points, matches.photo_points)
    if homography is None:
        return 1
    steps = np.indices((SAMPLES_ACROSS, SAMPLES_ACROSS)).reshape(2, -1).T / (SAMPLES_ACROSS - 1)
    points = matches.view_points.min(axis=0) + steps * np.ptp(matches.view_points, axis=0)
    ours, theirs = (
        colours - colours.mean(axis=0)
        for colours in (photo.at(project(homography, points)), view.at(points))
    )
    spread = np.linalg.norm(ours) * np.linalg.norm(theirs)
    return float(((ours * theirs).sum() + COLOURLESS) / (spread + COLOURLESS))


def _grid(photo: Photo) -> ColourGrid:
    small = np.asarray(decode(photo, SIDE).resize((SIDE, SIDE), Image.Resampling.BOX), np.float32)
    red, green, blue = np.log(cv2.GaussianBlur(small + DARK, (0, 0), 0.7)).transpose(2, 0, 1)
    return ColourGrid(np.dstack([red - green, (red + green) / 2 - blue]).astype(np.float16))
