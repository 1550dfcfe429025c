"""The default method: SigLIP 2 features in a space that is fitted to the catalogue."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from search.arrays import Array
from search.auto.records import AutoModel, AutoViews
from search.auto.scorer import AutoScorer
from search.auto.signals import SignalReader
from search.auto.space import joined, query_vectors
from search.auto.verdict import AutoJudge, Thresholds
from search.auto.weights import read_weights
from search.corpus import Corpus, Progress
from search.dense import EncoderName, VectorMethod
from search.encoders.checkpoint import DEFAULT_DETECTOR, find_encoder
from search.encoders.detector import fetch_detector, local_detector
from search.encoders.encoder import TransformerEncoder, encoder_for
from search.encoders.print_reader import PrintReader
from search.errors import InputError
from search.evidence import names
from search.evidence.close_up import CloseUp
from search.evidence.costly import Costly
from search.evidence.framings import Framings
from search.evidence.keypoints import Keypoints
from search.evidence.patches import Patches
from search.evidence.shared_print import SharedPrint
from search.fusion import Fusion
from search.identifiers.register import Register
from search.parallel import batched
from search.pipeline.layout import Layout
from search.pipeline.method import REFIT_SHARE, Stages
from search.pipeline.rivals import Evidence
from search.words.meanings import Meanings

if TYPE_CHECKING:
    from search.encoders.text import TextEncoder

BATCH = 128
NAME_WEIGHT = 4.0


class Auto(VectorMethod[AutoModel, AutoViews]):
    """Unless `fusion` and `patch_weight` are set, they follow from the kind of catalogue."""

    fitted_record = AutoModel
    content_record = AutoViews
    query_time: ClassVar[frozenset[str]] = VectorMethod.query_time | {
        *("patch_weight", "name_weight", "close_up_lead", "keypoints"),
        *("detector", "read_print", "print_weight"),
        *("false_match_rate", "verdict_weights"),
    }

    fusion: Fusion | None = None
    patch_weight: float | None = Field(default=None, ge=0)
    name_weight: float | None = Field(default=None, ge=0)
    close_up_lead: float = Field(default=0.05, ge=0)
    false_match_rate: float = Field(default=0.1, gt=0, lt=1)
    # OWL-ViT, on Hugging Face or in a folder, or "none".
    detector: str = DEFAULT_DETECTOR
    read_print: bool = True
    print_weight: float = Field(default=0.03, ge=0)
    # When geometric verification runs. With "always", print is always compared too.
    keypoints: Literal["never", "unsure", "always"] = "unsure"
    # A file from `mvweb calibrate`, in place of the shipped weights.
    verdict_weights: str = ""
    # The folder of a fine-tuned model of the encoder, whose embedding then counts beside its own.
    tuned: EncoderName = ""
    synthetic_views: int = Field(default=192, ge=0, le=5000)
    real_weight: float = Field(default=1.0, ge=0)
    inner_weight: float = Field(default=0.6, ge=0)

    def extractor(self) -> TransformerEncoder:
        encoder = encoder_for(find_encoder(self.checkpoint, self.tuned))
        if not isinstance(encoder, TransformerEncoder):
            raise InputError("`auto` needs a transformer as its encoder, and this is a VGG")
        return encoder

    @property
    def reads_names(self) -> bool:
        return self.text_encoder() is not None

    def text_encoder(self) -> TextEncoder | None:
        from search.encoders.text import text_encoder_for  # A search does without its imports.

        return text_encoder_for(self.checkpoint)

    def fit(self, corpus: Corpus) -> AutoModel:
        from search.auto.fitting.model import fit_model  # A search does without these, too.

        return fit_model(self, corpus)

    def describe(self, fitted: AutoModel, corpus: Corpus) -> AutoViews:
        name_vectors = self._embed_names(corpus)
        corpus.progress.stage("Indexing", len(corpus.views))
        vectors, sketches, is_studio, embeddings = [], [], [], []
        for pictures in batched([view.picture for view in corpus.views], BATCH):
            features = list(corpus.store.features(self.extractor(), pictures))
            exact = fitted.space(joined(features))
            vectors.append(exact.astype(np.float16))
            sketches.append(fitted.sketches(exact))
            is_studio += [picture.is_studio for picture in features]
            embeddings += [picture.embedding.astype(np.float16) for picture in features]
            corpus.progress.advance(len(pictures))
        return AutoViews(
            vectors=np.concatenate(vectors),
            sketches=np.concatenate(sketches),
            is_studio=np.array(is_studio),
            embeddings=np.array(embeddings),
            names=name_vectors,
        )

    def open(self, fitted: AutoModel, contents: Sequence[AutoViews], layout: Layout) -> Stages:
        encoder, embeddings = self.extractor(), [content.embeddings for content in contents]
        scorer = AutoScorer(encoder, fitted, contents, layout, self.shortlist, self.renormalise)
        weights = read_weights(self.verdict_weights)
        evidence = self.evidence(fitted, contents)
        judge = AutoJudge(
            SignalReader(encoder, scorer, embeddings, fitted.strangers),
            Thresholds(fitted.calibration, weights, self.false_match_rate),
            next(kind for kind in evidence if isinstance(kind, Patches)),
        )
        reader = PrintReader() if self.read_print else None
        costly: list[Evidence] = [SharedPrint(reader, self.print_weight)] if reader else []
        costly += [] if self.keypoints == "never" else [Keypoints()]
        is_needed = (lambda *_: True) if self.keypoints == "always" else judge.is_unsure
        return Stages(
            scorer,
            self.fusion or fitted.recipe.fusion,
            [*evidence, Costly(costly, is_needed)],
            judge,
            partial(local_detector, self.detector),
            reader,
        )

    def evidence(self, fitted: AutoModel, contents: Sequence[AutoViews]) -> list[Evidence]:
        """The kinds of evidence that put the rivals in order, the cheapest first."""
        encoder = self.extractor()
        patch_weight = (
            fitted.recipe.patch_weight if self.patch_weight is None else self.patch_weight
        )
        embeddings = [content.embeddings for content in contents]
        name_vectors = _names_in(contents)
        name_weight = NAME_WEIGHT if self.name_weight is None else self.name_weight
        cheap = [
            Patches(
                encoder,
                fitted.patch_space,
                [content.is_studio for content in contents],
                patch_weight,
            ),
            names.Names(encoder, embeddings, name_vectors, name_weight if name_vectors else 0),
        ]
        framings = Framings(
            cheap, partial(query_vectors, encoder, fitted.space), self.close_up_lead
        )
        return [*cheap, framings, CloseUp(cheap, self.close_up_lead)]

    def meanings(
        self, contents: Sequence[AutoViews], layout: Layout, register: Register
    ) -> Meanings | None:
        if not (name_vectors := _names_in(contents)) or not (encoder := self.text_encoder()):
            return None
        pictures = [content.embeddings for content in contents]
        return Meanings(encoder, layout, register, pictures, name_vectors)

    def preload(self, corpus: Corpus) -> None:
        self._embed_names(corpus)

    def equip(self, progress: Progress) -> None:
        try:
            fetch_detector(self.detector, progress)
        except InputError as error:
            progress.log(f"Searches go without looking for objects. {error}")

    def _embed_names(self, corpus: Corpus) -> Array | None:
        """A vector for each view's name, if the views have names and the encoder can read them."""
        encoder = self.text_encoder() if any(any(view.name) for view in corpus.views) else None
        return names.embedded(encoder, corpus) if encoder else None

    def needs_refit(
        self, fitted_on: Sequence[AutoViews], appended: Sequence[AutoViews], added: Corpus
    ) -> bool:
        """Phone photos that the space was not fitted on attract the queries for other products."""
        if (fitted_on[0].names is not None) != self.reads_names:
            return True
        new = sum(not picture.is_studio for picture in added.features(self.extractor()))
        return new > 0 and new + _photos_in(appended) >= REFIT_SHARE * _photos_in(fitted_on)


def _photos_in(contents: Sequence[AutoViews]) -> int:
    return sum(int((~content.is_studio).sum()) for content in contents)


def _names_in(contents: Sequence[AutoViews]) -> list[Array]:
    return [content.names for content in contents if content.names is not None]


AUTO = Auto()
