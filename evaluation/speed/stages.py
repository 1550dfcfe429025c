"""Where the library's time goes: in the default method, and in AVP beside brute force."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from evaluation.speed.measurement import Measurement, median
from evaluation.speed.workload import Workload
from search.auto.method import Auto
from search.corpus import Corpus
from search.images import Photo
from search.local.features import LocalFeatures
from search.local.method import AVP
from search.parallel import on_all_cores
from search.timing import recording

QUERIES = 8


def default_stages(method: Auto, workload: Workload) -> Iterator[Measurement]:
    index = method.build(workload.corpus)
    encoder, queries = method.extractor(), _spread(workload.photos)
    pixels = [list(map(encoder.pixels, photos)) for photos in queries]
    encoded = [index.encode(photos) for photos in queries]
    for query in encoded:
        query.features(encoder)
    stages = {
        "Decoding": median(lambda photos: on_all_cores(encoder.pixels, photos), queries),
        "Encoder": median(encoder.extract_pixels, pixels),
        "Ranking and verdict": median(index.rank, encoded),
    }
    for stage, elapsed in stages.items():
        yield Measurement(f"Library query: {stage}", elapsed)


def avp_stages(workload: Workload) -> Iterator[Measurement]:
    views = workload.views[: AVP.verify_top]
    corpus = Corpus.of([[photo] for photo in views])
    with recording() as seconds:
        index = AVP.build(corpus)
    for stage, total in seconds.items():
        yield Measurement(f"`avp` index, per picture: {stage}", 1000 * total / len(views))

    photos = [query[0] for query in _spread(workload.photos)]
    # Processor time, because the stages run on several threads and the baseline on one.
    start = time.process_time()
    with recording() as seconds:
        for photo in photos:
            index.rank(index.encode([photo]))
    outside_sift = time.process_time() - start - seconds["SIFT"]
    for stage, total in seconds.items():
        yield Measurement(f"`avp` query, per photo: {stage}", 1000 * total / len(photos))

    plain = AVP.changed({"augment": False}).extractor()
    asked, held = plain.extract(photos), plain.extract(views)
    start = time.process_time()
    for ours in asked:
        for theirs in held:
            _match_plainly(ours, theirs)
    yield Measurement(
        "`avp` query less SIFT, per photo",
        1000 * outside_sift / len(photos),
        1000 * (time.process_time() - start) / len(photos),
        f"brute force on {len(views)} pictures",
    )


def _match_plainly(ours: LocalFeatures, theirs: LocalFeatures) -> None:
    """As OpenCV's tutorial does it."""
    if min(len(ours.frames), len(theirs.frames)) < 2:
        return
    descriptors = (one.descriptors.astype(np.float32) for one in (ours, theirs))
    pairs = cv2.BFMatcher().knnMatch(*descriptors, k=2)
    good = [best for best, second in pairs if best.distance < 0.8 * second.distance]
    if len(good) >= 4:
        source = theirs.frames[[match.trainIdx for match in good], :2]
        target = ours.frames[[match.queryIdx for match in good], :2]
        cv2.findHomography(source, target, cv2.RANSAC, 5.0)


def _spread(queries: list[list[Photo]]) -> list[list[Photo]]:
    """A query set is sorted by product, so its first few are all of one kind."""
    return queries[:: max(1, len(queries) // QUERIES)][:QUERIES]
