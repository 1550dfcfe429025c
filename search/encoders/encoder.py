"""Photos in, features out."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from search.arrays import Array, Arrays, unit
from search.encoders.checkpoint import OWN, Checkpoint, VggConfig, VisionConfig
from search.fusion import squared_lengths
from search.images import Photo, decode, plain_backdrop
from search.parallel import CORES, batched, on_all_cores
from search.records import Record
from search.timing import timed

Network = Callable[[Array], Sequence[Array]]

FEATURES_VERSION = 1
BATCH = 32
TOKEN_WIDTH = 256
TOKEN_SCALE = 32  # Narrowed tokens have a spread of about 1.
# Sixteen levels fit normally distributed numbers best if they lie a third of the spread apart.
TOKEN_STEP = 11


@dataclass(frozen=True, eq=False)
class Embedded(Record):
    embedding: Array  # Of unit length.


@dataclass(frozen=True, eq=False)
class VggFeatures(Embedded):
    fc6: Array


@dataclass(frozen=True, eq=False)
class TransformerFeatures(Embedded):
    # The patch tokens from three quarters of the way through the network, narrowed, as bytes.
    tokens: Array
    # Their mean at full width, with most weight in the centre.
    inner: Array
    # The picture has a plain border.
    is_studio: bool
    # A fine-tuned model's embedding, of unit length, if the encoder is paired with one.
    tuned: Array | None = None

    def to_arrays(self, prefix: str = "") -> Arrays:
        """Vectors are stored as float16. A token's numbers get 16 levels, two to a byte."""
        levels = (self.tokens // TOKEN_STEP + 8).clip(0, 15).astype(np.uint8)
        halved = replace(
            self,
            embedding=self.embedding.astype(np.float16),
            tokens=levels[:, ::2] << 4 | levels[:, 1::2],
            inner=self.inner.astype(np.float16),
            tuned=None if self.tuned is None else self.tuned.astype(np.float16),
        )
        return Record.to_arrays(halved, prefix)

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str = "") -> Self:
        stored = super().from_arrays(arrays, prefix)
        if stored.tokens.dtype == np.int8:  # Format 1 cached them whole.
            return stored.rounded()
        levels = np.stack([stored.tokens >> 4, stored.tokens & 15], axis=-1).view(np.int8)
        return replace(
            stored,
            embedding=stored.embedding.astype(np.float32),
            tokens=(levels.reshape(len(levels), -1) - 8) * TOKEN_STEP + TOKEN_STEP // 2,
            inner=stored.inner.astype(np.float32),
            tuned=None if stored.tuned is None else stored.tuned.astype(np.float32),
        )

    def rounded(self) -> Self:
        """As a cache gives them back, so that no answer depends on what was cached."""
        return self.from_arrays(self.to_arrays())


class Encoder[Output: Embedded](ABC):
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.key = f"net{FEATURES_VERSION}-{checkpoint.fingerprint}"
        self._network: Network | None = None
        self._loading = threading.Lock()

    @property
    @abstractmethod
    def record(self) -> type[Output]: ...

    def extract(self, photos: Sequence[Photo]) -> Sequence[Output]:
        # With spare threads, three large photos on two cores do not take the time of four.
        return self.extract_pixels(on_all_cores(self.pixels, photos, CORES + 2))

    def extract_pixels(self, pictures: Sequence[Array]) -> Sequence[Output]:
        if not pictures:
            return []
        network = self._loaded()
        return [
            self._features(pixels, outputs)
            for batch in batched(pictures, BATCH)
            for pixels, *outputs in zip(batch, *network(np.stack(batch)), strict=True)
        ]

    @timed("Decoding")
    def pixels(self, photo: Photo) -> Array:
        config = self.checkpoint.config
        return network_input(decode(photo, at_least=config.image_size), config)

    @abstractmethod
    def _features(self, pixels: Array, outputs: Sequence[Array]) -> Output: ...

    def _loaded(self) -> Network:
        with self._loading:
            if self._network is None:
                self._network = self._load()
            return self._network

    def _load(self) -> Network:
        if os.environ.get("MVWEB_RUNTIME") == "tensorflow":
            from search.encoders.networks import feature_network

            return feature_network(self.checkpoint).predict_on_batch
        from search.encoders.runtime import CompiledNetwork, exported

        return CompiledNetwork(exported(self.checkpoint))


class VggEncoder(Encoder[VggFeatures]):
    record = VggFeatures

    def _features(self, pixels: Array, outputs: Sequence[Array]) -> VggFeatures:
        fc7, fc6 = outputs
        return VggFeatures(unit(fc7), unit(fc6))


class TransformerEncoder(Encoder[TransformerFeatures]):
    record = TransformerFeatures

    def _features(self, pixels: Array, outputs: Sequence[Array]) -> TransformerFeatures:
        embedding, wide, narrowed, *tuned = outputs
        lengths = np.sqrt(squared_lengths(wide)) + 1e-12
        tokens = narrowed * (TOKEN_SCALE / lengths[:, None])
        return TransformerFeatures(
            embedding=unit(embedding),
            tokens=tokens.round().clip(-127, 127).astype(np.int8),
            inner=(centre_weights(len(wide)) / lengths) @ wide,
            is_studio=plain_backdrop(pixels) is not None,
            tuned=unit(tuned[0]) if tuned else None,
        ).rounded()


@lru_cache(maxsize=4)
def encoder_for(checkpoint: Checkpoint) -> Encoder[Embedded]:
    if checkpoint.config.model_type == OWN:
        from search.encoders.own import OwnEncoder

        return OwnEncoder(checkpoint)
    is_vgg = isinstance(checkpoint.config, VggConfig)
    return VggEncoder(checkpoint) if is_vgg else TransformerEncoder(checkpoint)


def network_input(image: Image.Image, config: VisionConfig | VggConfig) -> Array:
    """Transformers see the whole picture squeezed to a square. VGG pads it, as its paper does."""
    size = (config.image_size, config.image_size)
    if isinstance(config, VggConfig) and max(image.size) < min(image.size) * config.image_size:
        return np.asarray(ImageOps.pad(image, size, color="white"))
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))


@cache
def narrowing(width: int) -> Array:
    """Fixed random signs narrow tokens with no data to fit. RandomState's stream never changes."""
    bits = np.random.RandomState(0).randint(2, size=(width, TOKEN_WIDTH))
    return (2 * bits - 1).astype(np.float32)


@cache
def centre_weights(tokens: int) -> Array:
    """A bell over a square grid of patches, since people aim at the product."""
    side = round(tokens**0.5)
    bell = np.exp(-8 * ((np.arange(side) + 0.5) / side - 0.5) ** 2)
    return (np.outer(bell, bell).ravel() / bell.sum() ** 2).astype(np.float32)
