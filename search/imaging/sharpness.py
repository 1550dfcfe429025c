"""Tells a blurred photo from a sharp one."""

import cv2
import numpy as np

from search.arrays import Array
from search.images import Photo, shrink

SIDE = 384
SMOOTHING = 2
# Real photos give 1.7 or more, and those blurred over a 150th of their side give less than this.
LEAST_SHARPNESS = 1.45


def is_blurred(photo: Photo) -> bool:
    """Smoothing flattens a sharp photo's steepest edges, and does little to a blurred one's.

    Their ratio depends neither on the contrast, nor on how much of the photo is plain.
    """
    grey = np.asarray(shrink(photo, SIDE).convert("L"), np.float32)
    smooth = cv2.GaussianBlur(grey, (0, 0), SMOOTHING)
    return _steepest(grey) <= LEAST_SHARPNESS * _steepest(smooth)


def _steepest(grey: Array) -> float:
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *direction) for direction in ((1, 0), (0, 1)))
    return float(np.percentile(np.hypot(across, down), 99.5))
