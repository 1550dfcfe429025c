"""Most tests fit the same few pictures, so the slow functions of pixels alone run once for each."""

import hashlib

import numpy as np

from search.auto.fitting import synthesis
from search.encoders.encoder import TransformerEncoder
from search.local.keypoints import DETECTORS


def _remembered(function, key_of):
    results = {}

    def remembering(*arguments):
        key = key_of(*arguments)
        if key not in results:
            results[key] = function(*arguments)
        return results[key]

    return remembering


def _fingerprint(pixels):
    return pixels.shape, hashlib.sha256(np.ascontiguousarray(pixels)).digest()


def _source_pictures(corpus, sample, sources):
    pictures = tuple(sample.views[row].picture for row in sources)
    return pictures, tuple(sources), tuple(sample.products[sources])


def _remembered_features():
    extract, features = TransformerEncoder.extract_pixels, {}

    def remembering(encoder, pictures):
        keys = [(encoder.key, _fingerprint(pixels)) for pixels in pictures]
        new = {key: one for key, one in zip(keys, pictures, strict=True) if key not in features}
        features.update(zip(new, extract(encoder, list(new.values())), strict=True))
        return [features[key] for key in keys]

    return remembering


_sift = _remembered(DETECTORS["sift"], lambda grey, limit: (_fingerprint(grey), limit))
_photos = _remembered(synthesis._photos, _source_pictures)
_features = _remembered_features()


def remember_keypoints_and_scenes(monkeypatch):
    monkeypatch.setitem(DETECTORS, "sift", _sift)
    monkeypatch.setattr(synthesis, "_photos", _photos)


def remember_features(monkeypatch):
    monkeypatch.setattr(TransformerEncoder, "extract_pixels", _features)
