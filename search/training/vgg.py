"""The first paper's recipe: classify with Adam and cross-entropy, under blur and flips."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import keras
import numpy as np

from search.arrays import Array, unit
from search.corpus import View
from search.encoders.checkpoint import KERAS_WEIGHTS, VggConfig, write_config
from search.encoders.encoder import network_input
from search.encoders.networks import load_network
from search.encoders.vgg import vgg
from search.images import decode
from search.parallel import batched
from search.training.loop import Training
from search.training.recipes import VggRecipe
from search.training.splits import retrieval_scores

VALIDATION_VIEWS = 160


class VggTraining(Training[VggRecipe]):
    def prepare(self) -> tuple[keras.Model, int]:
        if self.start and isinstance(self.start.config, VggConfig):
            self.config, self.network = self.start.config, load_network(self.start)
        else:
            self.config = VggConfig(list(self.recipe.widths), self.recipe.image_size)
            self.network = vgg(self.config)
        self.class_count = max(self.split.classes.values()) + 1
        head = keras.layers.Dense(self.class_count, dtype="float32")
        return keras.Sequential([self.network, head]), len(self.split.training)

    def loss(self) -> keras.Loss:
        # Smoothing draws a class's features together, which is what retrieval measures.
        smoothing = 0 if self.recipe.preset == "paper" else 0.1
        return keras.losses.CategoricalCrossentropy(from_logits=True, label_smoothing=smoothing)

    def batch(self, examples: Array, random: np.random.Generator) -> tuple[Array, Array]:
        views = [self.split.training[at] for at in examples]
        images = np.stack([self._augmented(self._pixels(view), random) for view in views])
        is_class = self._classes(views)[:, None] == np.arange(self.class_count)
        return images.astype(np.float32), is_class.astype(np.float32)

    def validate(self) -> dict[str, float]:
        queries, others = (
            views[:: 1 + len(views) // VALIDATION_VIEWS]
            for views in (self.split.held, self.split.training)
        )
        asked = self._embed(queries)
        if self.split.by_category:
            similarities = asked @ self._embed(others).T
        else:  # A held-out product is then found by its own other views.
            similarities = asked @ np.vstack([asked, self._embed(others)]).T
            np.fill_diagonal(similarities, -np.inf)
            others = queries + others
        return retrieval_scores(similarities, self._classes(queries), self._classes(others))

    def save(self, target: Path) -> None:
        self.network.save_weights(target / KERAS_WEIGHTS)
        write_config(target, self.config, self.trained_on([v.picture for v in self.split.training]))

    def _classes(self, views: Sequence[View]) -> Array:
        return np.array([self.split.classes[view.product] for view in views])

    def _pixels(self, view: View) -> Array:
        image = decode(self.corpus.store.photo(view.picture), self.config.image_size)
        return network_input(image, self.config)

    def _embed(self, views: Sequence[View]) -> Array:
        batches = (np.stack(list(map(self._pixels, some))) for some in batched(views, 16))
        vectors = [self.network.predict_on_batch(one.astype(np.float32)) for one in batches]
        return unit(np.concatenate(vectors).astype(np.float32))

    def _augmented(self, image: Array, random: np.random.Generator) -> Array:
        if self.recipe.preset != "paper":
            side = len(image)
            turn, zoom = random.uniform((-10, 0.88), (10, 1.12))
            matrix = cv2.getRotationMatrix2D((side / 2, side / 2), turn, zoom)
            matrix[:, 2] += random.uniform(-0.05, 0.05, 2) * side
            image = cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
            image = cv2.convertScaleAbs(image, alpha=random.uniform(0.8, 1.2))
        if random.random() < 0.5:
            image = cv2.GaussianBlur(image, (0, 0), random.uniform(0, self.recipe.max_blur) + 1e-3)
        return image[:, ::-1] if random.random() < 0.5 else image
