"""Finds the objects in a photo, whatever they are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from search.arrays import Array
from search.corpus import Progress
from search.encoders import hub
from search.encoders.checkpoint import CONFIG, VOCABULARY, WEIGHTS, DetectorCheckpoint
from search.encoders.encoder import Network
from search.errors import InputError
from search.images import Photo, decode, plain_backdrop
from search.imaging.crops import Box, overlaps, shared_areas
from search.records import Record

OBJECTS_VERSION = 1
# The weights come last, so that they mark a finished download.
FILES = (CONFIG, VOCABULARY, WEIGHTS)
# As a detector's name, this stands for doing without one.
NO_DETECTOR = "none"
WITHOUT_HUB = f"set MVWEB_DETECTOR to a folder that holds the detector, or to {NO_DETECTOR}"
MOST_OBJECTS = 50
# Scores differ much between kinds of thing, so a box needs this share of the photo's best score.
SCORE_SHARE = 0.3
LEAST_SCORE = 0.01
# Boxes that overlap by more than this show one object.
SAME_OBJECT = 0.4
# A box with this share of its area in another one lies inside that.
INSIDE = 0.8
# A box is a group if it holds two with this share of its score, or one with this many times it.
MEMBER_SHARE, CLEARER_MEMBER = 0.7, 1.5


@dataclass(frozen=True, eq=False)
class Objects(Record):
    """The clearest one first."""

    edges: Array
    scores: Array
    is_on_plain_backdrop: bool = False

    @property
    def boxes(self) -> list[Box]:
        return [Box.around(edges) for edges in self.edges]


class Detector:
    record = Objects

    def __init__(self, folder: Path) -> None:
        self._checkpoint = DetectorCheckpoint(folder)

    @property
    def key(self) -> str:
        return f"objects{OBJECTS_VERSION}-{self._checkpoint.fingerprint}"

    def extract(self, photos: Sequence[Photo]) -> list[Objects]:
        return [self._objects(photo) for photo in photos]

    @cached_property
    def network(self) -> Network:
        from search.encoders.runtime import CompiledNetwork, exported

        return CompiledNetwork(exported(self._checkpoint, "objects"))

    def _objects(self, photo: Photo) -> Objects:
        side = self._checkpoint.config.image_size
        pixels = np.asarray(decode(photo, side).resize((side, side), Image.Resampling.BICUBIC))
        [boxes], [log_odds] = self.network(pixels[None])
        middles, reaches = boxes[:, :2], boxes[:, 2:] / 2
        edges = np.hstack([middles - reaches, middles + reaches]).clip(0, 1)
        objects = distinct_objects(edges, 1 / (1 + np.exp(-log_odds.max(axis=1))))
        return replace(objects, is_on_plain_backdrop=plain_backdrop(pixels) is not None)


def distinct_objects(edges: Array, scores: Array) -> Objects:
    """One box for each object: without faint ones, repeats, groups of objects, and their parts."""
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= max(LEAST_SCORE, SCORE_SHARE * scores.max())]
    is_same, kept = overlaps(edges[order], edges[order]) > SAME_OBJECT, list[int]()
    for rank in range(len(order)):
        if not is_same[rank, kept].any():
            kept.append(rank)
    edges, scores = edges[order[kept]], scores[order[kept]]

    shared = shared_areas(edges, edges)
    # At [a, b], these say whether box a lies inside box b, and how their scores compare.
    is_inside = (shared > INSIDE * shared.diagonal()[:, None]) & ~np.eye(len(edges), dtype=bool)
    ratios = scores[:, None] / scores
    is_group = (is_inside & (ratios > MEMBER_SHARE)).sum(axis=0) >= 2
    is_group |= (is_inside & (ratios > CLEARER_MEMBER)).any(axis=0)
    is_object = ~is_group & ~(is_inside & ~is_group).any(axis=1)
    return Objects(edges[is_object][:MOST_OBJECTS], scores[is_object][:MOST_OBJECTS])


def local_detector(name: str) -> Detector | None:
    """The detector in that folder, or that Hub model if it has been downloaded."""
    if name == NO_DETECTOR:
        return None
    if Path(name).is_dir():
        is_whole = all(Path(name, file).is_file() for file in FILES)
        return _detector_in(Path(name).resolve()) if is_whole else None
    weights = hub.cached(name, WEIGHTS)
    return _detector_in(weights.parent) if weights else None


def fetch_detector(name: str, progress: Progress) -> None:
    """Download and compile it, unless that has been done, so that no search has to."""
    if name == NO_DETECTOR:
        return
    if not Path(name).is_dir() and local_detector(name) is None:
        progress.stage("Downloading the object detector (once; 0.6 GB)")
        for file in FILES:
            if hub.download(name, file, WITHOUT_HUB) is None:
                break
    if (detector := local_detector(name)) is None:
        raise InputError(f"The detector {name} needs the files {', '.join(FILES)}")
    _ = detector.network


@lru_cache(maxsize=2)
def _detector_in(folder: Path) -> Detector:
    return Detector(folder)
