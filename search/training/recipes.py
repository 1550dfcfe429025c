"""What can be set for each kind of training. This module does not import TensorFlow."""

import math
from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveFloat

from search.settings import Settings, Several


class Recipe(Settings):
    # Rough seconds per picture shown, on two CPU cores and on a GPU, for the estimate on the form.
    seconds: ClassVar[tuple[float, float]]
    # How many pictures the default schedule shows, and its least and most epochs.
    budget: ClassVar[tuple[int, int]]
    epoch_range: ClassVar[tuple[int, int]]

    epochs: int | None = Field(default=None, ge=1, le=10_000)
    batch_size: int = Field(default=32, ge=2, le=1024)
    learning_rate: PositiveFloat
    seed: int = Field(default=0, ge=0, lt=2**31)

    def epoch_size(self, views: int) -> int:
        return views

    def epoch_count(self, views: int, on_gpu: bool, is_refining: bool = False) -> int:
        least, most = self.epoch_range
        suited = math.ceil(self.budget[on_gpu] / max(1, self.epoch_size(views)))
        return self.epochs or max(least, min(most, suited))

    def estimate_seconds(self, views: int, on_gpu: bool, is_refining: bool = False) -> float:
        shown = self.epoch_count(views, on_gpu, is_refining) * self.epoch_size(views)
        return 60 + shown * self.seconds[on_gpu]


class VggRecipe(Recipe):
    seconds = (0.02, 0.001)
    budget = (22_000, 1_000_000)
    epoch_range = (3, 60)

    preset: Literal["default", "paper"] = "default"
    learning_rate: PositiveFloat = 5e-4
    batch_size: int = Field(default=16, ge=2, le=1024)
    widths: Several[Annotated[int, Field(ge=1, le=1024)]] = Field(
        default=(8, 16, 32, 64, 128), min_length=5, max_length=5
    )
    image_size: int = Field(default=256, ge=32, le=512)
    max_blur: float = Field(default=2.0, ge=0, le=10)

    def epoch_count(self, views: int, on_gpu: bool, is_refining: bool = False) -> int:
        if self.preset == "paper" and not self.epochs:
            return 50 if is_refining else 200
        return super().epoch_count(views, on_gpu)


class FinetuneRecipe(Recipe):
    seconds = (0.13, 0.004)
    budget = (2500, 40_000)
    epoch_range = (2, 12)

    learning_rate: PositiveFloat = 2e-5
    blocks: int = Field(default=2, ge=1)
    max_pictures: int = Field(default=6000, ge=8)

    def synthetic_count(self, views: int) -> int:
        return min(max(views, 320), 8 * views)

    def epoch_size(self, views: int) -> int:
        views = min(views, self.max_pictures // 2)
        return views + self.synthetic_count(views)


RECIPES: dict[str, Recipe] = {"finetune": FinetuneRecipe(), "vgg": VggRecipe()}
