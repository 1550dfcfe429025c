"""The part of a picture that shows the product."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from search.arrays import Array
from search.errors import InputError
from search.images import Photo, decode, to_jpeg

SIDE = 1280
# A box that comes this near to the picture's edge runs out of it.
EDGE = 0.01


class Box(NamedTuple):
    """In fractions of the upright picture's width and height."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1

    @classmethod
    def parse(cls, text: str) -> Box:
        """An empty text is the whole picture."""
        try:
            left, top, right, bottom = map(float, text.split(",")) if text else cls()
        except ValueError:
            left = top = right = bottom = 0
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise InputError(f"The box {text!r} is not left,top,right,bottom between 0 and 1")
        return cls(left, top, right, bottom)

    @classmethod
    def around(cls, edges: Array) -> Box:
        """From four numbers, which are kept within the picture and rounded to be a cache key."""
        return cls(*np.clip(edges, 0, 1).astype(float).round(4).tolist())

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    @property
    def is_cut_off(self) -> bool:
        return min(self) < EDGE or max(self) > 1 - EDGE

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def grown(self, margin: float) -> Box:
        """With this share of its width and height added on each side."""
        return self.part(Box(-margin, -margin, 1 + margin, 1 + margin))

    def part(self, inner: Box) -> Box:
        """A box that is given in fractions of this one, in fractions of the picture."""
        return Box.around(self.in_whole(np.reshape(inner, (2, 2))).ravel())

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
    if (box := Box(*points.min(axis=0), *points.max(axis=0))) == Box():
        return photo
    part = decode(replace(photo, part=box), SIDE // 2)
    part.thumbnail((2 * SIDE, 2 * SIDE))
    return Photo(photo.name, to_jpeg(part, 95))


def shared_areas(boxes: Array, others: Array) -> Array:
    """For each of the boxes (rows) and each of the others (columns), the area that lies in both."""
    corners = np.maximum(boxes[:, None, :2], others[:, :2])
    return (np.minimum(boxes[:, None, 2:], others[:, 2:]) - corners).clip(0).prod(axis=2)


def overlaps(boxes: Array, others: Array) -> Array:
    """The same areas, each as a share of the area that lies in either."""
    own, theirs = ((edges[:, 2:] - edges[:, :2]).prod(axis=1) for edges in (boxes, others))
    shared = shared_areas(boxes, others)
    return shared / np.maximum(own[:, None] + theirs - shared, 1e-9)
