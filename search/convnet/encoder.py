"""Photos in, features out.

Every network gives a unit `embedding`. VGG adds `fc6`. A transformer adds, from the same pass,
`tokens` (the patch tokens three quarters of the way through, narrowed, as bytes), `inner` (their
mean at full width, with most weight in the centre) and `is_studio`.
"""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageOps

from search.arrays import Array, Arrays, unit
from search.convnet.checkpoint import Checkpoint, VggConfig, VisionConfig
from search.fusion import squared_lengths
from search.images import Photo, decode, plain_backdrop
from search.parallel import CORES, batched, on_all_cores
from search.timing import timed

Network = Callable[[Array], Sequence[Array]]

FEATURES_VERSION = 1
BATCH = 32
CLOSE_UP = 0.65
TOKEN_SCALE = 32  # Narrowed tokens have a spread of about 1.


class Encoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.key = f"net{FEATURES_VERSION}-{checkpoint.fingerprint}"
        self._network: Network | None = None
        self._loading = threading.Lock()

    def extract(self, photos: Sequence[Photo]) -> list[Arrays]:
        # With spare threads, three large photos on two cores do not take the time of four.
        return self.extract_pixels(on_all_cores(self.pixels, photos, CORES + 2))

    def extract_pixels(self, pictures: Sequence[Array]) -> list[Arrays]:
        if not pictures:
            return []
        network = self._loaded()
        return [
            self._features(pixels, *outputs)
            for batch in batched(pictures, BATCH)
            for pixels, *outputs in zip(batch, *network(np.stack(batch)), strict=True)
        ]

    @timed("Decoding")
    def pixels(self, photo: Photo, share: float = 1) -> Array:
        """Of the middle `share` of its width and height."""
        config = self.checkpoint.config
        image = decode(photo, at_least=round(config.image_size / share))
        across, down = (int(side * (1 - share) / 2) for side in image.size)
        return network_input(ImageOps.crop(image, (across, down, across, down)), config)

    def _features(self, pixels: Array, embedding: Array, *inner: Array) -> Arrays:
        if isinstance(self.checkpoint.config, VggConfig):
            return {"embedding": unit(embedding), "fc6": unit(inner[0])}
        wide, narrowed = inner
        lengths = np.sqrt(squared_lengths(wide)) + 1e-12
        tokens = narrowed * (TOKEN_SCALE / lengths[:, None])
        return {
            "embedding": unit(embedding),
            "inner": (centre_weights(len(wide)) / lengths) @ wide,
            "tokens": tokens.round().clip(-127, 127).astype(np.int8),
            "is_studio": np.array([plain_backdrop(pixels) is not None]),
        }

    def _loaded(self) -> Network:
        with self._loading:
            if self._network is None and os.environ.get("MVWEB_RUNTIME") == "tensorflow":
                from search.convnet.networks import feature_network

                self._network = feature_network(self.checkpoint).predict_on_batch
            elif self._network is None:
                from search.convnet.runtime import CompiledNetwork, exported

                self._network = CompiledNetwork(exported(self.checkpoint))
            return self._network


class CloseUp:
    """An encoder's features for the centre of a photo, where small print has more pixels."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.key = encoder, f"{encoder.key}-centre{CLOSE_UP}"

    def extract(self, photos: Sequence[Photo]) -> list[Arrays]:
        return self.encoder.extract_pixels([self.encoder.pixels(one, CLOSE_UP) for one in photos])


@lru_cache(maxsize=4)
def encoder_for(checkpoint: Checkpoint) -> Encoder:
    return Encoder(checkpoint)


def network_input(image: Image.Image, config: VisionConfig | VggConfig) -> Array:
    """Transformers see the whole picture squeezed to a square. VGG pads it, as its paper does."""
    size = (config.image_size, config.image_size)
    if isinstance(config, VggConfig) and max(image.size) < min(image.size) * config.image_size:
        return np.asarray(ImageOps.pad(image, size, color="white"))
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))


@cache
def centre_weights(tokens: int) -> Array:
    """A bell over a square grid of patches, since people aim at the product."""
    side = round(tokens**0.5)
    bell = np.exp(-8 * ((np.arange(side) + 0.5) / side - 0.5) ** 2)
    return (np.outer(bell, bell).ravel() / bell.sum() ** 2).astype(np.float32)
