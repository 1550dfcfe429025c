"""The methods that compare one embedding for each picture, as a network gives it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field

from search.arrays import Array, unit
from search.corpus import Corpus
from search.encoders.checkpoint import DEFAULT_CHECKPOINT, find_checkpoint
from search.encoders.encoder import Embedded, VggFeatures, encoder_for
from search.features import Extractor
from search.fusion import Fusion
from search.pipeline.layout import Layout
from search.pipeline.method import Method, Stages
from search.pipeline.query import Query
from search.pipeline.vectors import VectorScorer
from search.records import Record


def _from_anywhere(name: str) -> str:
    """A saved setting is also read by processes that work in another folder."""
    return str(Path(name).absolute()) if name and Path(name).is_dir() else name


EncoderName = Annotated[str, AfterValidator(_from_anywhere)]


class VectorMethod[Fitted: Record, Content: Record](Method[Fitted, Content]):
    """The settings of every method that has a network and a shortlist."""

    query_time: ClassVar[frozenset[str]] = Method.query_time | {"shortlist"}

    checkpoint: EncoderName = DEFAULT_CHECKPOINT
    # Whether the vectors of an early fusion are scaled back to unit length.
    renormalise: bool = True
    shortlist: int = Field(default=100, ge=1)


@dataclass(frozen=True, eq=False)
class Vectors(Record):
    vectors: Array


class Embedding(VectorMethod[Record, Vectors]):
    fitted_record = Record
    content_record = Vectors

    fusion: Fusion | None = Fusion.EF_AVG

    def extractor(self) -> Extractor[Embedded]:
        return encoder_for(find_checkpoint(self.checkpoint))

    def fit(self, corpus: Corpus) -> Record:
        return Record()

    def describe(self, fitted: Record, corpus: Corpus) -> Vectors:
        return Vectors(np.stack(list(map(self.vector, corpus.features(self.extractor())))))

    def open(self, fitted: Record, contents: Sequence[Vectors], layout: Layout) -> Stages:
        vectors = [content.vectors for content in contents]
        scorer = VectorScorer(layout, vectors, self._embed, self.shortlist, self.renormalise)
        return Stages(scorer, self.fusion or Fusion.EF_AVG)

    def vector(self, features: Embedded) -> Array:
        return features.embedding

    def _embed(self, query: Query) -> Array:
        return np.stack(list(map(self.vector, query.features(self.extractor()))))


class Vgg(Embedding):
    renormalise: bool = False
    layer: Literal["fc7", "fc6", "both"] = "fc7"

    def vector(self, features: Embedded) -> Array:
        assert isinstance(features, VggFeatures)
        fc6, fc7 = features.fc6, features.embedding
        return {"fc7": fc7, "fc6": fc6, "both": unit(np.concatenate([fc6, fc7]))}[self.layer]


SIGLIP2 = Embedding()
DINOV2 = Embedding(checkpoint="facebook/dinov2-small")
VGG = Vgg()
OWN = Embedding(checkpoint="")
