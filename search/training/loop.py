"""The training loop that both kinds share: epochs, validation, checkpoints and resuming."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from search.arrays import Array
from search.corpus import Corpus
from search.encoders.checkpoint import Checkpoint
from search.encoders.device import gpu_name
from search.errors import InputError
from search.training.recipes import Recipe
from search.training.splits import Split

History = list[dict[str, float]]


@dataclass
class Training[AnyRecipe: Recipe](ABC):
    recipe: AnyRecipe
    corpus: Corpus
    split: Split
    # The network to start from.
    start: Checkpoint | None
    # Holds caches and the last checkpoint. Running again with the same folder resumes.
    folder: Path

    @abstractmethod
    def prepare(self) -> tuple[keras.Model, int]:
        """A model that gives class scores, and how many examples an epoch has."""

    @abstractmethod
    def batch(self, examples: Array, random: np.random.Generator) -> tuple[Array, Array]: ...

    @abstractmethod
    def validate(self) -> dict[str, float]: ...

    @abstractmethod
    def save(self, target: Path) -> None: ...

    @abstractmethod
    def loss(self) -> keras.Loss: ...

    def trained_on(self, pictures: Sequence[str]) -> set[str]:
        return {*pictures, *(self.start.trained_on if self.start else ())}

    def run(self, target: Path, report: Callable[[History], None]) -> History:
        """Train, and write the model into `target`. `report` hears of each finished epoch."""
        keras.utils.set_random_seed(self.recipe.seed)
        keras.config.set_dtype_policy("mixed_float16" if gpu_name() else "float32")
        try:
            history = self._train(report)
            self.save(target)
        except (tf.errors.ResourceExhaustedError, MemoryError) as error:
            raise InputError(
                f"Out of memory. Train again with batch_size below {self.recipe.batch_size}."
            ) from error
        finally:
            keras.config.set_dtype_policy("float32")
            keras.backend.clear_session()
        return history

    def _train(self, report: Callable[[History], None]) -> History:
        recipe, progress = self.recipe, self.corpus.progress
        model, examples = self.prepare()
        epochs = recipe.epoch_count(len(self.split.training), bool(gpu_name()), bool(self.start))
        steps = max(1, examples // recipe.batch_size)
        warm_up = max(1, epochs * steps // 20)
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, epochs * steps, warmup_target=recipe.learning_rate, warmup_steps=warm_up
        )
        model.compile(keras.optimizers.Adam(rate, global_clipnorm=5.0), self.loss())
        model.optimizer.build(model.trainable_variables)
        history = self._resume(model)

        progress.stage(f"Training for {epochs} epochs", (epochs - len(history)) * steps)
        for epoch in range(len(history), epochs):
            loss = self._epoch(model, examples, steps, np.random.default_rng([recipe.seed, epoch]))
            history.append({"epoch": epoch + 1, "loss": loss, **self.validate()})
            self._checkpoint(model, history)
            report(history)
        return history

    def _epoch(self, model: keras.Model, examples: int, steps: int, random: Any) -> float:
        # A checkpoint lacks the state of dropout's generator, so each epoch sets it anew.
        for variable in model.variables:
            if variable.name == "seed_generator_state":
                variable.assign([random.integers(2**31), 0])
        size = min(self.recipe.batch_size, examples)
        batches, losses = random.permutation(examples)[: steps * size].reshape(steps, size), []
        # One batch is prepared while another trains, and no more than that is in memory.
        with ThreadPoolExecutor(1) as loader:
            coming = loader.submit(self.batch, batches[0], random)
            for step in range(steps):
                batch = coming.result()
                if step + 1 < steps:
                    coming = loader.submit(self.batch, batches[step + 1], random)
                model.reset_metrics()
                losses.append(float(model.train_on_batch(*batch)))
                if not math.isfinite(losses[-1]):
                    raise InputError(
                        "The loss is no longer a number. Train again with learning_rate below "
                        f"{self.recipe.learning_rate:g}."
                    )
                self.corpus.progress.advance()
        return float(np.mean(losses))

    def _resume(self, model: keras.Model) -> History:
        record = self.folder / "history.json"
        history: History = json.loads(record.read_text()) if record.exists() else []
        if history:
            model.load_weights(self.folder / f"{len(history)}.weights.h5")
            self.corpus.progress.log(f"Resumed after epoch {len(history)}")
        return history

    def _checkpoint(self, model: keras.Model, history: History) -> None:
        """The record moves last, so a crash at any point leaves a whole checkpoint."""
        model.save_weights(self.folder / f"{len(history)}.weights.h5")
        (self.folder / "history.new").write_text(json.dumps(history))
        (self.folder / "history.new").replace(self.folder / "history.json")
        (self.folder / f"{len(history) - 1}.weights.h5").unlink(missing_ok=True)
