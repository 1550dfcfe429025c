"""Phone-like views made from catalogue pictures: cut out, warped, relit and put among others."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image

from search.arrays import Array
from search.images import Photo, foreground, shrink

SIDE = 256
BOX_SHARE, CARELESS_SHARE = 0.85, 0.3
SKIN = np.array([[90, 58, 42], [235, 180, 155]])

Random = np.random.Generator


def cut_out(photo: Photo) -> Array:
    """RGBA. A plain backdrop becomes transparent and is trimmed; other pictures stay whole."""
    pixels = np.asarray(shrink(photo, SIDE + 64))
    whole = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    if (differs := foreground(pixels)) is None:
        return whole
    points = cv2.findNonZero(cv2.morphologyEx(differs, cv2.MORPH_OPEN, None))
    if points is None:
        return whole
    left, top, width, height = cv2.boundingRect(points)
    box = np.s_[top : top + height, left : left + width]
    hull = cv2.fillConvexPoly(np.zeros_like(differs), cv2.convexHull(points), 255)
    contours, _ = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = cv2.drawContours(np.zeros_like(differs), contours, -1, 255, cv2.FILLED) & hull
    # The threshold eats into pale products. For a box, the hull is the safer outline.
    if hull[box].mean() > BOX_SHARE * 255 or mask.sum() < hull.sum() / 2:
        mask = hull
    return np.dstack([pixels, cv2.erode(mask, None)])[box].copy()


def is_cut_out(thing: Array) -> bool:
    return bool(thing[..., 3].min() < 255)


def phone_view(thing: Array, others: Sequence[Array], random: Random) -> Array:
    """An RGB scene whose subject is `thing`. All pictures come from `cut_out`."""
    scene, kind = _surface(random), random.random()
    if is_cut_out(thing) and kind < 0.4:
        _heap(scene, thing, random)
    elif not is_cut_out(thing) and kind < 0.5:
        _paste(scene, thing, (0.5, 0.5), 1.6, 0)
        _paste(scene, thing, random.normal(0.5, 0.06, 2), random.uniform(1.1, 1.7), 12, random)
    else:
        for other in random.permutation(len(others))[: random.integers(0, 12)]:
            place, size = random.random(2), random.uniform(0.25, 0.6)
            _paste(scene, others[other], place, size, 15, random, random.uniform(0.4, 0.9))
        scene = cv2.GaussianBlur(scene, (0, 0), random.uniform(0.3, 2.5))
        place, size = random.normal(0.5, 0.05, 2), random.uniform(0.55, 1)
        is_held = random.random() < 0.5
        if is_held:
            _hand(scene, place, size * min(thing.shape[:2]) / max(thing.shape[:2]), random)
        _paste(scene, thing, place, size, 14, random)
    return _photographed(scene, random)


def careless(scene: Array, random: Random) -> Array:
    """At times sideways, and at times with the few pixels of a far or shaken shot."""
    if random.random() < CARELESS_SHARE:
        scene = np.ascontiguousarray(np.rot90(scene, random.choice([1, 1, 3, 3, 2])))
    if random.random() < CARELESS_SHARE:
        side = int(random.uniform(48, 110))
        small = cv2.resize(scene, (side, side), interpolation=cv2.INTER_AREA)
        scene = cv2.resize(small, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    return scene


def blob(random: Random) -> Array:
    """A made-up unprinted thing, such as a fruit or a cast part, in the form of a cut-out."""
    rows, columns = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    lobes = np.cos(random.integers(1, 7) * np.arctan2(rows, columns)) * random.uniform(0, 0.25)
    radius = np.hypot(rows, columns * random.uniform(1, 2.5)) / (0.75 + lobes)
    cells = int(random.integers(4, 90))
    grain = cv2.resize(random.normal(1, random.uniform(0, 0.25), (cells, cells)), (SIDE, SIDE))
    shade = (1.2 - 0.5 * radius**2 - 0.2 * rows) * grain
    colours = np.clip(shade[..., None] * random.uniform(20, 240, 3), 0, 255)
    return np.dstack([colours, (radius < 1) * 255]).astype(np.uint8)


def stand_ins(things: Sequence[Array], count: int, random: Random) -> list[Image.Image]:
    """Scenes of these things, every fourth on white as in a studio."""
    scenes = []
    for number in range(count):
        thing = things[int(random.integers(len(things)))]
        if number % 4:
            scenes.append(phone_view(thing, things, random))
        else:
            scenes.append(np.full((SIDE, SIDE, 3), 255, np.uint8))
            _paste(scenes[-1], thing, (0.5, 0.5), 0.95, 0)
    return [Image.fromarray(scene) for scene in scenes]


def _surface(random: Random) -> Array:
    """Blotches and edges in muted colours, like a floor, a table or a shelf."""
    tint = random.uniform(40, 200) + random.normal(0, 14, 3)
    blotches = [
        cv2.resize(random.normal(0, spread, (cells, cells)), (SIDE, SIDE))
        for cells, spread in ((3, 25), (12, 10), (96, random.uniform(0, 14)))
    ]
    scene = np.clip(tint + np.sum(blotches, axis=0)[..., None], 0, 255).astype(np.uint8)
    for _ in range(random.integers(0, 7)):
        height, slope = random.uniform(0, SIDE), random.normal(0, 50)
        ends = [(0, int(height - slope)), (SIDE, int(height + slope))]
        colour = (random.uniform(10, 230) + random.normal(0, 14, 3)).tolist()
        cv2.line(scene, *ends, colour, int(random.integers(2, 30)), cv2.LINE_AA)
    return scene


def _heap(scene: Array, thing: Array, random: Random) -> None:
    """Many of one product: upright on a shelf if it is tall, else jumbled in a crate."""
    size = np.exp(random.uniform(np.log(0.16), np.log(0.5)))
    height, width = np.array(thing.shape[:2]) / max(thing.shape[:2])
    is_tall = width < 0.6
    size *= 1.6 if is_tall else 1
    shape = np.ceil(np.array([width, height]) * SIDE * size).astype(int).tolist()
    small = cv2.resize(thing, shape, interpolation=cv2.INTER_AREA)
    top, bottom = random.uniform(-0.3, 0.25), random.uniform(0.8, 1.3)
    steps = (max(0.08, size * width * 0.9), max(0.08, size * height * 0.9))
    places = np.stack(
        np.meshgrid(np.arange(0, 1.1, steps[0]), np.arange(top, bottom, steps[1])), -1
    )
    for shade in (0.4, 1):
        for place in random.permutation(places.reshape(-1, 2)):
            jitter = random.normal(0, size * (0.03 if is_tall else 0.17), 2)
            turn, light = 3 if is_tall else 90, shade * random.uniform(0.75, 1)
            _paste(scene, small, place + jitter, size, turn, random, light)


def _hand(scene: Array, place: Array, width: float, random: Random) -> None:
    skin = SKIN[0] + random.uniform(0.2, 1) * (SKIN[1] - SKIN[0])
    side = random.choice((-1, 1))

    def limb(start: Array, end: Array, thickness: float) -> None:
        ends = [(SIDE * one).astype(int).tolist() for one in (start, end)]
        for share, light in ((1, 0.7), (0.75, 0.88), (0.4, 1)):
            colour = (skin * light).tolist()
            cv2.line(scene, *ends, colour, int(SIDE * thickness * share), cv2.LINE_AA)

    palm = place + np.array([side * width * 0.45, 0.15])
    limb(palm, palm + np.array([side * 0.5, random.uniform(0.2, 0.6)]), 0.28)
    for finger in range(4):
        limb(palm, place + np.array([-side * (width / 2 + 0.04), finger * 0.085 - 0.04]), 0.085)


def _paste(
    scene: Array,
    thing: Array,
    place: Array | tuple[float, float],
    size: float,
    turn: float,
    random: Random | None = None,
    light: float = 1,
) -> None:
    """`place` and `size` are fractions of the scene, and `turn` is a spread in degrees."""
    height, width = thing.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    target = (corners - corners.mean(axis=0)) * size * SIDE / max(height, width)
    if random:
        target += random.normal(0, 0.05, (4, 2)) * np.ptp(target, axis=0).min()
        target = target @ cv2.getRotationMatrix2D((0, 0), random.normal(0, turn), 1)[:, :2]
    target += SIDE * np.asarray(place)
    low, high = (np.clip(edge, 0, SIDE).astype(int) for edge in (target.min(0), target.max(0) + 1))
    if (high <= low).any():
        return
    matrix = cv2.getPerspectiveTransform(corners, (target - low).astype(np.float32))
    warped = cv2.warpPerspective(thing, matrix, (high - low).tolist()).astype(np.float32)
    area, alpha = scene[low[1] : high[1], low[0] : high[0]], warped[..., 3:] / 255
    area[:] = area * (1 - alpha) + warped[..., :3] * (alpha * light)


def _photographed(scene: Array, random: Random) -> Array:
    """Uneven indoor light, a colour cast, soft focus and noise."""
    light = cv2.resize(random.uniform(0.6, 1.1, (3, 3)).astype(np.float32), (SIDE, SIDE))
    cast = np.exp(random.normal(0.03, 0.05) * np.array([1, 0, -1]) + random.normal(0, 0.015, 3))
    image = (scene / np.float32(255)) ** np.float32(random.uniform(0.85, 1.35))
    image = cv2.GaussianBlur(image * light[..., None], (0, 0), random.uniform(0.3, 1.1)) * cast
    image += random.normal(0, random.uniform(0, 0.012), (SIDE, SIDE, 1))
    return np.clip(image * 255, 0, 255).astype(np.uint8)
