"""Tunes a transformer's last blocks and head to tell the catalogue's products apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from keras import ops
from PIL import Image

from search.arrays import Array, unit
from search.corpus import View, without_twins
from search.encoders.checkpoint import KERAS_WEIGHTS, OWN, Checkpoint, VisionConfig, write_config
from search.encoders.device import gpu_name
from search.encoders.encoder import Network, encoder_for, network_input
from search.encoders.networks import load_network
from search.encoders.vit import Tensor, vision_transformer
from search.errors import InputError
from search.images import decode
from search.imaging.synthetic import careless, cut_out, phone_view
from search.parallel import batched, on_all_cores
from search.training.loop import Training
from search.training.recipes import FinetuneRecipe
from search.training.splits import retrieval_scores
from search.whitening import Whitening

SCALE, MARGIN = 16.0, 0.2
LOOK_ALIKES = 3
GALLERY_VIEWS, CLUTTER_VIEWS = 400, 48


class Example(NamedTuple):
    view: View
    # With a seed, a synthetic phone-like view of it.
    seed: int | None = None


class ProxyCosines(keras.Layer):
    """The cosine to one learned vector per product."""

    def __init__(self, proxies: Array) -> None:
        super().__init__(dtype="float32")
        self.proxies = self.add_weight(proxies.T.shape, "zeros")
        self.proxies.assign(proxies.T)

    def call(self, embeddings: Tensor) -> Tensor:
        return ops.matmul(ops.normalize(embeddings, 1), ops.normalize(self.proxies, 0))


def margin_loss(labels: Tensor, cosines: Tensor) -> Tensor:
    """A picture must be nearer to its product's proxy than to any other, by a margin.

    The first term is a softmax over all proxies, which the nearest wrong one dominates. So the
    second sets the picture's own proxy against each of the few nearest wrong ones, pair by pair.
    """
    own = ops.one_hot(ops.cast(ops.reshape(labels, (-1,)), "int32"), cosines.shape[1])
    to_own = ops.sum(cosines * own, axis=1, keepdims=True)
    # Cosines lie between -1 and 1, so taking 2 off puts the picture's own proxy last.
    to_look_alikes, _ = ops.top_k(cosines - 2 * own, min(LOOK_ALIKES, cosines.shape[1]))
    logits = SCALE * (cosines - MARGIN * own)
    against_all = ops.categorical_crossentropy(own, logits, from_logits=True)
    against_each = ops.softplus(SCALE * (to_look_alikes - to_own + MARGIN))
    return against_all + ops.mean(against_each, axis=1)


class Finetuning(Training[FinetuneRecipe]):
    def prepare(self) -> tuple[keras.Model, int]:
        if (
            not (self.start and isinstance(self.start.config, VisionConfig))
            or self.start.config.model_type == OWN
        ):
            raise InputError("Fine-tuning starts from a SigLIP or DINOv2 checkpoint")
        if self.recipe.blocks >= (depth := self.start.config.num_hidden_layers):
            raise InputError(f"The encoder has {depth} blocks; set blocks below that")
        self.corpus.progress.stage("Loading the encoder")
        self.config, source = replace(self.start.config, projected=True), load_network(self.start)
        self.network = vision_transformer(self.config)
        for layer in source.layers[1:]:
            self.network.get_layer(layer.name).set_weights(layer.get_weights())
        first = depth - self.recipe.blocks
        self.tokens = self._frozen_tokens(source, first)

        names = [*(f"block{n}" for n in range(first, depth)), "head", "projection"]
        inputs = values = keras.Input(self.tokens.shape[1:])
        for name in names:
            values = self.network.get_layer(name)(values)
        self.tuned = keras.Model(inputs, values)
        # The proxies cover only the products that train, and there can be a great many others.
        products = [one.view.product for one in self.training]
        self.labels = np.unique(products, return_inverse=True)[1]
        proxies = ProxyCosines(self._initial_proxies(self.start.config.projected))
        return keras.Model(inputs, proxies(values)), len(self.training)

    def loss(self) -> keras.Loss:
        return margin_loss

    def batch(self, examples: Array, random: np.random.Generator) -> tuple[Array, Array]:
        return self.tokens[examples].astype(np.float32), self.labels[examples]

    def validate(self) -> dict[str, float]:
        return self._scores(self._embed([self.rows[one] for one in self.validation]))

    def score(self, other: Checkpoint) -> dict[str, float]:
        """Another encoder on the same validation."""
        encoder, vectors = encoder_for(other), []
        self.corpus.progress.stage("Scoring the current encoder", len(self.validation))
        for examples in batched(self.validation, 32):
            real = [one.view.picture for one in examples if one.seed is None]
            made = [network_input(self._image(one), other.config) for one in examples if one.seed]
            cached, fresh = (
                self.corpus.store.features(encoder, real),
                iter(encoder.extract_pixels(made)),
            )
            vectors += [next(fresh if one.seed else cached).embedding for one in examples]
            self.corpus.progress.advance(len(examples))
        return self._scores(np.stack(vectors))

    def save(self, target: Path) -> None:
        self.network.save_weights(target / KERAS_WEIGHTS)
        write_config(
            target, self.config, self.trained_on([one.view.picture for one in self.training])
        )

    @cached_property
    def training(self) -> list[Example]:
        # No network can tell twins apart, and they would be each other's nearest look-alikes.
        views = without_twins(self.split.training)[: self.recipe.max_pictures // 2]
        made = range(self.recipe.synthetic_count(len(views)))
        return [*map(Example, views), *(Example(views[n % len(views)], n + 1) for n in made)]

    @cached_property
    def validation(self) -> list[Example]:
        """A query for each held view, and then the gallery.

        A product's only picture is in the gallery, and is asked for by a synthetic view.
        """
        held, seen = self.split.held, Counter[int]()
        per_product, asked = max(1, GALLERY_VIEWS // len(held)), {view.product for view in held}
        gallery: list[Example] = []
        for view in self.split.training:
            seen[view.product] += 1
            if seen[view.product] <= per_product and (
                view.product in asked or len(gallery) < GALLERY_VIEWS
            ):
                gallery.append(Example(view))
        queries = [
            Example(view, None if seen[view.product] else 1 + n) for n, view in enumerate(held)
        ]
        return queries + gallery + [Example(view) for view in held if not seen[view.product]]

    @cached_property
    def rows(self) -> dict[Example, int]:
        """Where each example's tokens lie. Those that train come first, in their order."""
        return {one: at for at, one in enumerate(dict.fromkeys(self.training + self.validation))}

    def _scores(self, vectors: Array) -> dict[str, float]:
        classes = np.array([self.split.classes[one.view.product] for one in self.validation])
        count = len(self.split.held)
        return retrieval_scores(
            vectors[:count] @ vectors[count:].T, classes[:count], classes[count:]
        )

    def _frozen_tokens(self, source: keras.Model, blocks: int) -> Array:
        """The output of the blocks that do not change, computed once and kept on disk."""
        cache, scratch = self.folder / "tokens.npy", self.folder / "tokens.new"
        if not cache.exists():
            frozen = keras.Model(source.input, [source.get_layer(f"block{blocks - 1}").output])
            network, done = self._runner(frozen), 0
            shape = (len(self.rows), *frozen.outputs[0].shape[1:])
            tokens = np.lib.format.open_memmap(scratch, "w+", np.float16, shape)
            self.corpus.progress.stage("Running the frozen layers", len(tokens))
            for examples in batched(list(self.rows), 32):
                pixels = [
                    network_input(one, self.config) for one in on_all_cores(self._image, examples)
                ]
                tokens[done : done + len(pixels)] = network(np.stack(pixels))[0].clip(-6e4, 6e4)
                done += len(pixels)
                self.corpus.progress.advance(len(pixels))
            tokens.flush()
            scratch.replace(cache)
        return np.load(cache, mmap_mode="r")

    def _runner(self, model: keras.Model) -> Network:
        if gpu_name():
            return lambda pixels: [model.predict_on_batch(pixels)]
        from search.encoders.export import export
        from search.encoders.runtime import CompiledNetwork

        export(model, self.folder / "frozen.xml", self.config.model_type)
        return CompiledNetwork(self.folder / "frozen.xml")

    def _image(self, example: Example) -> Image.Image:
        photo = self.corpus.store.photo(example.view.picture)
        if example.seed is None:
            return decode(photo, self.config.image_size)
        others = [thing for product, thing in self._clutter if product != example.view.product]
        random = np.random.default_rng([self.recipe.seed, example.seed])
        return Image.fromarray(careless(phone_view(cut_out(photo), others, random), random))

    @cached_property
    def _clutter(self) -> list[tuple[int, Array]]:
        views = self.split.training[:CLUTTER_VIEWS]
        return [(view.product, cut_out(self.corpus.store.photo(view.picture))) for view in views]

    def _embed(self, rows: Sequence[int], normalise: bool = True) -> Array:
        batches = (self.tokens[some].astype(np.float32) for some in batched(rows, 16))
        vectors = np.concatenate([self.tuned.predict_on_batch(one) for one in batches])
        return unit(vectors) if normalise else vectors

    def _initial_proxies(self, has_projection: bool) -> Array:
        """A new projection starts as the whitening that is best for the untuned network."""
        self.corpus.progress.stage("Initialising the head")
        projection, width = self.network.get_layer("projection"), self.config.hidden_size
        if not has_projection:
            projection.set_weights([np.eye(width), np.zeros(width)])
        vectors = self._embed(range(len(self.training)), normalise=False)
        means = np.zeros((self.labels.max() + 1, width), np.float32)
        np.add.at(means, self.labels, vectors / np.bincount(self.labels)[self.labels, None])
        if has_projection:
            return unit(means)
        whitening = Whitening.fit(means.mean(axis=0), vectors - means[self.labels], width)
        bias = whitening(np.zeros(width, np.float32))
        projection.set_weights([whitening(np.eye(width, dtype=np.float32)) - bias, bias])
        return unit(whitening(means))
