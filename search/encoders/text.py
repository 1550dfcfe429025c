"""Texts in, unit vectors out, in the space of the same checkpoint's picture embeddings."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import ml_dtypes  # noqa: F401 (lets NumPy read bfloat16 checkpoints)
import numpy as np
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor

from search.arrays import Array, unit
from search.encoders.checkpoint import TEXT_LENGTH, Checkpoint, find_checkpoint, find_tokenizer
from search.encoders.runtime import CompiledNetwork, exported

TEXT_VERSION = 1
TOKEN_TABLE = "text_model.embeddings.token_embedding.weight"


class TextEncoder:
    def __init__(self, checkpoint: Checkpoint, tokenizer: Path) -> None:
        self.checkpoint, self._tokenizer_file = checkpoint, tokenizer
        self.key = f"text{TEXT_VERSION}-{checkpoint.fingerprint}"

    def embed(self, texts: Sequence[str]) -> Array:
        [embeddings] = self._network(self.tokens(texts))
        return unit(embeddings)

    def tokens(self, texts: Sequence[str]) -> Array:
        """The network's input. SigLIP 2 learned from lower case, padded to one length."""
        tokenizer = self._tokenizer
        ids = np.full((len(texts), TEXT_LENGTH), tokenizer.pad_id())
        for row, text in zip(ids, texts, strict=True):
            own = [*tokenizer.encode(text.lower())[: TEXT_LENGTH - 1], tokenizer.eos_id()]
            row[: len(own)] = own
        used, places = np.unique(ids, return_inverse=True)
        # The table is half of the checkpoint, so it stays on disk and out of the network.
        with safe_open(self.checkpoint.weights, "numpy") as file:
            table = file.get_slice(TOKEN_TABLE)
            rows = np.concatenate([table[one : one + 1] for one in used.tolist()])
        return rows.astype(np.float32)[places]

    @cached_property
    def _tokenizer(self) -> SentencePieceProcessor:
        return SentencePieceProcessor(model_file=str(self._tokenizer_file))

    @cached_property
    def _network(self) -> CompiledNetwork:
        return CompiledNetwork(exported(self.checkpoint, "text"))


@lru_cache(maxsize=4)
def text_encoder_for(name: str) -> TextEncoder | None:
    """None unless the checkpoint has SigLIP 2's text tower, which a fine-tuned one has not."""
    checkpoint = find_checkpoint(name)
    tokenizer = find_tokenizer(name) if "text_config" in checkpoint.stated else None
    return TextEncoder(checkpoint, tokenizer) if tokenizer else None
