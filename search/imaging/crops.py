"""The part of a picture that shows the product."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from search.arrays import Array
from search.errors import InputError
from search.images import Photo, decode, to_jpeg

SIDE = 1280


class Box(NamedTuple):
    """In fractions of the upright picture's width and height."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @classmethod
    def parse(cls, text: str) -> "Box":
        """An empty text is the whole picture."""
        try:
            left, top, right, bottom = map(float, text.split(",")) if text else cls()
        except ValueError:
            left = top = right = bottom = 0
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise InputError(f"The crop {text!r} is not left,top,right,bottom between 0 and 1")
        return cls(left, top, right, bottom)

    def cut(self, photo: Photo) -> Photo:
        if self == Box():
            return photo
        part = decode(replace(photo, part=self), SIDE // 2)
        part.thumbnail((2 * SIDE, 2 * SIDE))
        return Photo(photo.name, to_jpeg(part, 95))

    def in_whole(self, points: Array) -> Array:
        """From fractions of the box to fractions of the picture."""
        return points * [self.right - self.left, self.bottom - self.top] + self[:2]


def cut_polygon(photo: Photo, polygon: Sequence[float]) -> Photo:
    """Its bounding box. The corners are pixels if they are all integers, else fractions."""
    if not polygon:
        return photo
    points = np.reshape(polygon, (-1, 2))
    points = (points / decode(photo).size if points.dtype.kind == "i" else points).clip(0, 1)
    if not np.ptp(points, axis=0).all():
        raise InputError(f"{photo.name}: the polygon covers nothing of the picture")
    return Box(*points.min(axis=0), *points.max(axis=0)).cut(photo)
