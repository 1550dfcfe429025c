"""An encoder with a fine-tuned model beside it."""

from dataclasses import replace

import numpy as np
import pytest

from search.auto.fitting.variation import part_scales
from search.corpus import Corpus
from search.encoders.checkpoint import (
    KERAS_WEIGHTS,
    VggConfig,
    find_checkpoint,
    find_encoder,
    write_config,
)
from search.encoders.encoder import encoder_for
from search.encoders.networks import feature_network, load_network
from search.encoders.vit import Block, vision_transformer
from search.errors import InputError
from search.methods import get_method
from search.pipeline.query import Query
from tests.helpers import photo, query
from tests.tiny import DEPTH, WIDTH, write_tiny_checkpoint


@pytest.fixture
def tuned(tiny, tmp_path):
    """The tiny encoder with other weights in its last block, and a projection."""
    config = replace(find_checkpoint(tiny).config, projected=True)
    network, random = vision_transformer(config), np.random.default_rng(0)
    for layer in load_network(find_checkpoint(tiny)).layers[1:]:
        network.get_layer(layer.name).set_weights(layer.get_weights())
    for name in (f"block{DEPTH - 1}", "projection"):
        layer = network.get_layer(name)
        layer.set_weights([random.normal(0, 0.3, one.shape) for one in layer.get_weights()])
    network.save_weights(tmp_path / KERAS_WEIGHTS)
    write_config(tmp_path, config, [photo(0).digest])
    return str(tmp_path)


def test_one_pass_gives_both_embeddings_and_auto_searches_with_them(tiny, tuned):
    photos = [photo(number) for number in range(8)]
    method = get_method("auto", checkpoint=tiny, tuned=tuned, detector="none", synthetic_views=24)
    paired = method.extractor().extract(photos)
    for name, field in ((tiny, "embedding"), (tuned, "tuned")):
        alone = encoder_for(find_checkpoint(name)).extract(photos)
        for both, one in zip(paired, alone, strict=True):
            assert getattr(both, field) @ one.embedding > 0.99
    assert all(abs(both.embedding @ both.tuned) < 0.5 for both in paired)
    assert method.extractor().checkpoint.trained_on == {photo(0).digest}

    index = method.build(Corpus.of([[one] for one in photos]))
    assert index.rank(Query.of(query(3))).hits[0].product == 3
    assert index.contents[0].vectors.shape[1] == 3 * WIDTH


@pytest.mark.parametrize(
    ("widths", "variances"), [([7, 4], [1, 0.36]), ([6, 6, 3], [0.5, 0.5, 0.36])]
)
def test_parts_of_any_width_get_their_share_of_the_variance(widths, variances):
    rows = np.random.default_rng(0).normal(size=(30, sum(widths))) * np.arange(1, sum(widths) + 1)
    parts = np.split(rows * part_scales(rows, widths, 0.6), np.cumsum(widths)[:-1], axis=1)
    assert [part.var(axis=0).sum() for part in parts] == pytest.approx(variances)


@pytest.mark.parametrize(("seed", "blocks"), [(0, DEPTH + 1), (1, 2 * DEPTH)])
def test_only_the_blocks_that_differ_run_twice(tuned, tmp_path, seed, blocks):
    untuned = write_tiny_checkpoint(tmp_path / "untuned", seed)
    network = feature_network(find_encoder(str(untuned), tuned))
    assert sum(isinstance(layer, Block) for layer in network.layers) == blocks
    pixels = np.random.default_rng(0).uniform(0, 255, (2, *network.input_shape[1:]))
    expected = load_network(find_checkpoint(tuned))(pixels)
    np.testing.assert_allclose(network(pixels)[-1], expected, atol=1e-4)


def test_a_model_of_another_kind_is_refused(tiny, tmp_path):
    write_config(tmp_path, VggConfig([4] * 5), [])
    (tmp_path / KERAS_WEIGHTS).touch()
    with pytest.raises(InputError, match="another kind of encoder"):
        find_encoder(tiny, str(tmp_path))
