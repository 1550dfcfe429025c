"""Reads the print in a photo with PP-OCR: one network finds the lines, and another spells them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from search.arrays import Array
from search.encoders.encoder import Network
from search.images import Photo, shrink
from search.records import Record
from search.timing import timed

FINDER, SPELLER = "PP-OCRv6_det_small", "PP-OCRv6_rec_small"
# Lines are found in a copy whose longer side is within these bounds, and spelt from a larger one.
FINDING_SIDES = (480, 960)
SPELLING_SIDE = 2560
FINDER_STEP = 32
LINE_HEIGHT, MAX_LINE_WIDTH = 48, 960
MOST_LINES = 24
# The finder marks the core of a line. These are PP-OCR's own values for making that an outline.
CORE, SURE_CORE, GROWTH = 0.3, 0.5, 1.6
# A line is dropped below the first mean probability, and below the second also tried upside down.
LEGIBLE, CLEAR = 0.6, 0.9


class Line(NamedTuple):
    text: str
    # For each character, the network's probability that it is right.
    chances: Sequence[float]
    # Its middle, in fractions of the picture's width and height.
    x: float
    y: float

    @property
    def is_worth_showing(self) -> bool:
        """Edges and patterns are often read as a character or two."""
        return len(self.text.strip()) > 1 and np.mean(self.chances).item() >= CLEAR


@dataclass(frozen=True)
class Print(Record):
    listed: str  # As JSON.

    @property
    def lines(self) -> list[Line]:
        """The largest print first."""
        return [Line(*line) for line in json.loads(self.listed)]


class PrintReader:
    key = "print2"
    record = Print

    def extract(self, photos: Sequence[Photo]) -> list[Print]:
        return [Print(json.dumps(list(_lines(photo)))) for photo in photos]


def _lines(photo: Photo) -> Iterator[Line]:
    pixels = np.asarray(shrink(photo, SPELLING_SIDE))
    with timed("Reading print"):
        for corners in _outlines(pixels):
            strip = _straightened(pixels, corners)
            text, chances = _spelt(strip)
            if chances.mean() < CLEAR:
                text, chances = max(
                    (text, chances), _spelt(strip[::-1, ::-1]), key=lambda read: read[1].mean()
                )
            if text.strip() and chances.mean() >= LEGIBLE:
                middle = corners.mean(axis=0) / pixels.shape[1::-1]
                yield Line(text, chances.astype(float).round(2).tolist(), *middle.round(3).tolist())


def _outlines(pixels: Array) -> list[Array]:
    """The four corners of each line, in pixels. The tallest letters come first."""
    size = np.array(pixels.shape[1::-1])
    steps = np.round(size * np.clip(size.max(), *FINDING_SIDES) / size.max() / FINDER_STEP)
    small = np.maximum(steps, 1).astype(int) * FINDER_STEP
    resized = cv2.resize(pixels, small.tolist(), interpolation=cv2.INTER_AREA)
    chances = _run(FINDER, resized)[0]

    is_core = (chances > CORE).astype(np.uint8)
    lines = []
    for contour in cv2.findContours(is_core, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        middle, (width, height), angle = cv2.minAreaRect(contour)
        left, top, across, down = cv2.boundingRect(contour)
        area = np.s_[top : top + down, left : left + across]
        if min(width, height) >= 2 and chances[area][is_core[area] > 0].mean() > SURE_CORE:
            # From "Real-time scene text detection with differentiable binarization", equation 10.
            margin = GROWTH * (width + 1) * (height + 1) / (2 * (width + height + 2))
            grown = (width + 1 + 2 * margin, height + 1 + 2 * margin)
            lines.append((min(grown), cv2.boxPoints((middle, grown, angle)) * size / small))
    lines.sort(key=lambda line: -line[0])
    return [corners for _, corners in lines[:MOST_LINES]]


def _straightened(pixels: Array, corners: Array) -> Array:
    """The line as a level strip. The corners go clockwise, and it starts at the upper long side."""
    sides = np.roll(corners, -1, axis=0) - corners
    lengths = np.linalg.norm(sides, axis=1)
    # A single character is about as tall as it is wide, and most likely upright.
    first = int(np.argmax(np.where(lengths > lengths.max() / 1.5, sides[:, 0] / lengths, -2)))
    width, height = np.ceil(np.roll(lengths, -first)[:2]).astype(int).tolist()
    target = np.array([[0, 0], [width, 0], [width, height]], np.float32)
    matrix = cv2.getAffineTransform(np.roll(corners, -first, axis=0)[:3].astype(np.float32), target)
    strip = cv2.warpAffine(
        pixels, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    size = (min(round(LINE_HEIGHT * width / height), MAX_LINE_WIDTH), LINE_HEIGHT)
    return cv2.resize(
        strip, size, interpolation=cv2.INTER_AREA if height > LINE_HEIGHT else cv2.INTER_CUBIC
    )


def _spelt(strip: Array) -> tuple[str, Array]:
    """The text, and each character's probability, by greedy CTC decoding."""
    # Few different widths let the runtime reuse its kernels.
    padding = -strip.shape[1] % FINDER_STEP + FINDER_STEP
    chances = _run(SPELLER, np.pad(strip, ((0, 0), (0, padding), (0, 0)), constant_values=128))
    best = chances.argmax(axis=1)
    is_new = (best > 0) & (np.diff(best, prepend=0) != 0)
    text = "".join(_alphabet()[number] for number in best[is_new])
    return text, chances[is_new, best[is_new]] if text else np.zeros(1)


def _run(name: str, pixels: Array) -> Array:
    """Both networks take blue, green and red planes, with values from -1 to 1."""
    planes = pixels[..., ::-1].transpose(2, 0, 1) / np.float32(127.5) - 1
    return _network(name)(planes[None])[0][0]


def _file(name: str) -> Path:
    return Path(str(files("mvweb_print_models") / f"{name}.onnx"))


@cache
def _network(name: str) -> Network:
    from search.encoders.runtime import CompiledNetwork

    return CompiledNetwork(_file(name))


@cache
def _alphabet() -> list[str]:
    """The speller's classes: no character, those that its file lists, and a space."""
    import openvino

    listed = openvino.Core().read_model(_file(SPELLER)).get_rt_info(["framework", "character"])
    return ["", *listed.astype(str).rstrip("\n").split("\n"), " "]
