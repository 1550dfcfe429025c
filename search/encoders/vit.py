"""The vision and text transformers of SigLIP, DINOv2 and OWL-ViT, in Keras 3."""

from typing import Any

import keras
from keras import layers, ops

from search.encoders.checkpoint import TEXT_LENGTH, VisionConfig

Tensor = Any

# By model type, the mean and the spread of each colour, on a scale from 0 to 1.
COLOURS = {
    "siglip": (0.5, 0.5),
    "dinov2": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    "owlvit": ((0.481455, 0.457828, 0.408211), (0.268630, 0.261303, 0.275777)),
}
ACTIVATIONS = {
    "gelu": lambda values: ops.gelu(values, approximate=False),
    "gelu_pytorch_tanh": lambda values: ops.gelu(values, approximate=True),
    "quick_gelu": lambda values: values * ops.sigmoid(1.702 * values),
}


class Norm(layers.Layer):
    """Layer normalisation, spelt so that OpenVINO makes one kernel of it. Keras's own is not."""

    def __init__(self, config: VisionConfig, name: str | None = None) -> None:
        super().__init__(name=name, dtype="float32")
        self.epsilon = config.layer_norm_eps
        self.scale = self.add_weight((config.hidden_size,), "ones")
        self.shift = self.add_weight((config.hidden_size,), "zeros")

    def call(self, tokens: Tensor) -> Tensor:
        centred = tokens - ops.mean(tokens, [-1], keepdims=True)
        variance = ops.mean(ops.square(centred), [-1], keepdims=True)
        return centred / ops.sqrt(variance + self.epsilon) * self.scale + self.shift


class Attention(layers.Layer):
    def __init__(self, config: VisionConfig) -> None:
        super().__init__()
        self.width, self.heads = config.hidden_size, config.num_attention_heads
        self.query, self.key, self.value, self.out = (layers.Dense(self.width) for _ in range(4))
        self.is_causal = config.model_type == "owlvit_text"

    def call(self, asking: Tensor, tokens: Tensor) -> Tensor:
        query = self._by_head(self.query(asking))
        key, value = self._by_head(self.key(tokens)), self._by_head(self.value(tokens))
        scores = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2)))
        if self.is_causal:  # A word sees only those before it.
            scores += ops.triu(ops.full(scores.shape[-2:], -1e9), 1)
        weights = ops.softmax(scores * (self.width // self.heads) ** -0.5)
        mixed = ops.transpose(ops.matmul(weights, value), (0, 2, 1, 3))
        return self.out(ops.reshape(mixed, (-1, asking.shape[1], self.width)))

    def _by_head(self, tokens: Tensor) -> Tensor:
        shape = (-1, tokens.shape[1], self.heads, self.width // self.heads)
        return ops.transpose(ops.reshape(tokens, shape), (0, 2, 1, 3))


class FeedForward(layers.Layer):
    """A normalised two-layer perceptron with its residual connection."""

    def __init__(self, config: VisionConfig) -> None:
        super().__init__()
        self.norm = Norm(config)
        self.widen = layers.Dense(config.intermediate_size)
        self.narrow = layers.Dense(config.hidden_size)
        self.activation = config.hidden_act

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.narrow(ACTIVATIONS[self.activation](self.widen(self.norm(tokens))))


class Block(layers.Layer):
    def __init__(self, config: VisionConfig, name: str) -> None:
        super().__init__(name=name)
        self.norm = Norm(config)
        self.attention = Attention(config)
        self.feed_forward = FeedForward(config)

    def call(self, tokens: Tensor) -> Tensor:
        normalised = self.norm(tokens)
        return self.feed_forward(tokens + self.attention(normalised, normalised))


class Patches(layers.Layer):
    """RGB values from 0 to 255 in, one token per patch out. All but SigLIP add a class token."""

    def __init__(self, config: VisionConfig) -> None:
        super().__init__(name="patches")
        self.model_type, self.has_class_token = config.model_type, config.model_type != "siglip"
        self.projection = layers.Conv2D(config.hidden_size, config.patch_size, config.patch_size)
        self.shape = (config.grid**2, config.hidden_size)
        self.positions = self.add_weight(
            (config.grid**2 + self.has_class_token, config.hidden_size), "zeros"
        )

    def call(self, pixels: Tensor) -> Tensor:
        colours = COLOURS[self.model_type]
        mean, spread = (ops.convert_to_tensor(values, self.compute_dtype) for values in colours)
        tokens = ops.reshape(self.projection((pixels / 255 - mean) / spread), (-1, *self.shape))
        if self.has_class_token:
            tokens = ops.concatenate([ops.zeros_like(tokens[:, :1]), tokens], axis=1)
        return tokens + self.positions


class Positions(layers.Layer):
    def __init__(self, config: VisionConfig) -> None:
        super().__init__(name="positions")
        self.positions = self.add_weight((TEXT_LENGTH, config.hidden_size), "zeros")

    def call(self, tokens: Tensor) -> Tensor:
        return tokens + self.positions


class ClassHead(layers.Layer):
    def __init__(self, config: VisionConfig, token: int = 0) -> None:
        super().__init__(name="head")
        self.norm, self.token = Norm(config), token

    def call(self, tokens: Tensor) -> Tensor:
        return self.norm(tokens[:, self.token])


class PoolingHead(layers.Layer):
    """One learned token attends to all the patches, and becomes the embedding."""

    def __init__(self, config: VisionConfig) -> None:
        super().__init__(name="head")
        self.norm = Norm(config)
        self.probe = self.add_weight((1, 1, config.hidden_size), "zeros")
        self.attention = Attention(config)
        self.feed_forward = FeedForward(config)

    def call(self, tokens: Tensor) -> Tensor:
        probe = ops.zeros_like(tokens[:, :1]) + self.probe
        return self.feed_forward(self.attention(probe, self.norm(tokens)))[:, 0]


def vision_transformer(config: VisionConfig) -> keras.Model:
    pixels = keras.Input((config.image_size, config.image_size, 3), name="pixels")
    tokens = blocks(config, Patches(config)(pixels))
    embedding = (ClassHead if config.model_type == "dinov2" else PoolingHead)(config)(tokens)
    if config.projected:
        embedding = layers.Dense(config.hidden_size, name="projection", dtype="float32")(embedding)
    return keras.Model(pixels, embedding)


def text_transformer(config: VisionConfig, width: int) -> keras.Model:
    """From the rows of the token table to an embedding of this width."""
    tokens = keras.Input((TEXT_LENGTH, config.hidden_size), name="tokens")
    last = ClassHead(config, TEXT_LENGTH - 1)(blocks(config, Positions(config)(tokens)))
    return keras.Model(tokens, layers.Dense(width, name="projection")(last))


def blocks(config: VisionConfig, tokens: Tensor) -> Tensor:
    for depth in range(config.num_hidden_layers):
        tokens = Block(config, name=f"block{depth}")(tokens)
    return tokens
