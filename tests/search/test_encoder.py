import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from search.arrays import unit
from search.encoders.checkpoint import find_checkpoint
from search.encoders.encoder import encoder_for
from search.encoders.text import text_encoder_for
from search.errors import InputError
from search.evidence.close_up import MIDDLE
from search.images import Photo, to_jpeg
from search.methods import get_method
from tests.helpers import photo
from tests.tiny import write_tiny_checkpoint

FIXTURES = Path(__file__).parents[1] / "fixtures"


def keras_model(name):
    from search.encoders.networks import load_network

    return load_network(find_checkpoint(name))


def agreement(name, model, photos):
    encoder = encoder_for(find_checkpoint(name))
    compiled = np.stack([features.embedding for features in encoder.extract(photos)])
    exact = model(np.stack([encoder.pixels(one) for one in photos]).astype(np.float32))
    return (compiled * unit(np.asarray(exact))).sum(axis=1)


def test_the_compiled_network_agrees_with_keras(tiny):
    assert agreement(tiny, keras_model(tiny), [photo(n) for n in range(9)]).min() > 0.995


@pytest.mark.real
@pytest.mark.parametrize("method", ["siglip2", "dinov2"])
def test_an_encoder_agrees_with_its_original_and_survives_compiling(data, method):
    name = get_method(method).checkpoint
    model = keras_model(name)
    pixels = np.stack(np.hsplit(np.asarray(Image.open(FIXTURES / "reference_input.png")), 3))
    ours = unit(np.asarray(model(pixels.astype(np.float32))))
    assert (ours * unit(np.load(FIXTURES / f"{method}_embeddings.npy"))).sum(axis=1).min() > 0.9999

    photos = [Photo.from_path(one) for one in sorted(data.glob("grocery/train/**/*_001.jpg"))[::8]]
    assert agreement(name, model, photos).mean() > 0.99


@pytest.mark.real
def test_the_compiled_text_encoder_agrees_with_its_original():
    texts = (FIXTURES / "reference_texts.txt").read_text("utf-8").splitlines()
    ours = text_encoder_for(get_method("auto").checkpoint).embed(texts)
    assert (ours * unit(np.load(FIXTURES / "text_embeddings.npy"))).sum(axis=1).min() > 0.998


def test_a_checkpoint_without_a_text_tower_has_no_text_encoder(tiny):
    assert text_encoder_for(tiny) is None


def test_a_close_up_is_the_middle_of_the_photo(tiny):
    framed = Image.new("RGB", (900, 600), "red")
    framed.paste("blue", (140, 90, 760, 510))
    encoder, one = encoder_for(find_checkpoint(tiny)), Photo("", to_jpeg(framed))
    assert encoder.pixels(one)[..., 0].max() > 200
    assert encoder.pixels(replace(one, part=MIDDLE))[..., 0].max() < 50


def test_a_checkpoint_is_known_by_its_weights_and_not_its_place(tiny, tmp_path):
    same, other = (write_tiny_checkpoint(tmp_path / str(seed), seed) for seed in (0, 1))
    fingerprint = find_checkpoint(tiny).fingerprint
    assert find_checkpoint(str(same)).fingerprint == fingerprint
    assert find_checkpoint(str(other)).fingerprint != fingerprint


def test_unusable_checkpoints_are_explained(tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        find_checkpoint(str(tmp_path))
    folder = write_tiny_checkpoint(tmp_path / "flexible")
    (folder / "config.json").write_text(json.dumps({"model_type": "siglip2"}))
    with pytest.raises(InputError, match="fixed-resolution"):
        _ = find_checkpoint(str(folder)).config
