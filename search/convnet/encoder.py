"""Photos in, unit vectors out."""

import threading
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from PIL import Image

from search.arrays import Array, Arrays, unit
from search.convnet.checkpoint import Checkpoint
from search.images import Photo, decode
from search.parallel import batched, on_all_cores

FEATURES_VERSION = 1
BATCH = 4  # Larger batches leave the CPU's cache, and are no faster.


class Encoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.key = f"vit{FEATURES_VERSION}-{checkpoint.fingerprint}"
        self._network: Callable[[Array], Array] | None = None
        self._loading = threading.Lock()

    def extract(self, photos: Sequence[Photo]) -> list[Arrays]:
        pixels = on_all_cores(self.pixels, photos)
        return [
            {"embedding": embedding}
            for batch in batched(pixels, BATCH)
            for embedding in unit(self._loaded()(np.stack(batch)))
        ]

    def pixels(self, photo: Photo) -> Array:
        side = self.checkpoint.config.image_size
        image = decode(photo, at_least=side)
        return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))

    def _loaded(self) -> Callable[[Array], Array]:
        with self._loading:
            if self._network is None:
                from search.convnet.runtime import CompiledNetwork

                self._network = CompiledNetwork(self.checkpoint)
            return self._network


@cache
def encoder_for(checkpoint: Checkpoint) -> Encoder:
    return Encoder(checkpoint)
