"""A catalogue's pictures without their plain margins, which is how a box shows an object."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from search.arrays import Array
from search.features import Extractor, StoreWrapper, of_part
from search.images import Photo, foreground, shrink
from search.imaging.crops import Box
from search.records import Record

SIDE = 320
MARGIN = 0.04
# A picture that would keep more than this share of its area stays whole.
WORTH_TRIMMING = 0.7


@dataclass(frozen=True, eq=False)
class Trim(Record):
    edges: Array


class Trimmer:
    key = "trim1"
    record = Trim

    def extract(self, photos: Sequence[Photo]) -> list[Trim]:
        return [Trim(np.array(_trimmed(photo), float)) for photo in photos]


class TrimmedPictures(StoreWrapper):
    """Another store, whose features are those of its trimmed pictures."""

    def box(self, picture: str) -> Box:
        [trim] = self.store.features(Trimmer(), [picture])
        return Box.around(trim.edges)

    def features[Features: Record](
        self, extractor: Extractor[Features], pictures: Sequence[str]
    ) -> Iterator[Features]:
        for picture in pictures:
            yield from self.store.features(of_part(extractor, self.box(picture)), [picture])


def _trimmed(photo: Photo) -> Box:
    if (mask := foreground(np.asarray(shrink(photo, SIDE)))) is None:
        return Box()
    # Specks of dust and of JPEG noise are no part of the product.
    points = cv2.findNonZero(cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8)))
    if points is None:
        return Box()
    left, top, width, height = cv2.boundingRect(points)
    edges = np.array([left, top, left + width, top + height]) / np.tile(mask.shape[::-1], 2)
    box = Box.around(edges).grown(MARGIN)
    return box if box.area < WORTH_TRIMMING else Box()
