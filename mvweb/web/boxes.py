"""Photos with boxes on them, for the templates: a closer look's, and those of a search for all."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mvweb.services.query.result_rows import Found, Item
from mvweb.web.drawing import data_uri
from search.encoders.detector import MOST_OBJECTS
from search.images import Photo, shrink
from search.imaging.crops import Box

SIDE = 800


class Drawn(NamedTuple):
    # Where it lies on the picture that is shown, as the CSS property.
    inset: str
    # The same in the photo before it was cropped, which is what a search takes.
    crop: str
    label: str
    # A CSS class.
    kind: str


class Scene(NamedTuple):
    photo: int
    image: str
    boxes: list[Drawn]


def scenes(found: Found, photos: Sequence[Photo], crops: Sequence[Box]) -> list[Scene]:
    """None if the whole photos were searched and there is no other object to choose."""
    regions = [pair for pair in found.regions if pair[0].box != Box()]
    if len(regions) < 2 and not any(region.is_searched for region, _ in regions):
        return []
    boxes = [
        (region.photo, region.box, result.product.title if result else "", kind)
        for region, result in regions
        for kind in ["searched" if region.is_searched else "other"]
    ]
    return _scenes(boxes, photos, crops)


def listed(items: Sequence[Item], photos: Sequence[Photo], crops: Sequence[Box]) -> dict[str, Any]:
    boxes = [
        (item.photo, item.box, str(number), str(item.found.answer.verdict))
        for number, item in enumerate(items, 1)
    ]
    return {
        "items": items,
        "scenes": _scenes(boxes, photos, crops),
        "is_full": len(items) >= MOST_OBJECTS,
    }


def _scenes(
    boxes: Sequence[tuple[int, Box, str, str]], photos: Sequence[Photo], crops: Sequence[Box]
) -> list[Scene]:
    by_photo: dict[int, list[Drawn]] = {}
    # Small boxes come last, and so lie on top, where they can be tapped.
    for photo, box, label, kind in sorted(boxes, key=lambda drawn: (drawn[0], -drawn[1].area)):
        inset = " ".join(f"{gap:.2%}" for gap in (box.top, 1 - box.right, 1 - box.bottom, box.left))
        crop = ",".join(map(str, crops[photo].part(box)))
        by_photo.setdefault(photo, []).append(Drawn(inset, crop, label, kind))
    return [
        Scene(photo, data_uri(shrink(photos[photo], SIDE)), drawn)
        for photo, drawn in by_photo.items()
    ]
