"""A SigLIP checkpoint with random weights, small enough to run anywhere in milliseconds."""

import json

import numpy as np
from safetensors.numpy import save_file

WIDTH, DEPTH, SIDE, PATCH = 64, 4, 64, 16


def write_tiny_checkpoint(folder, seed=0):
    random, tensors = np.random.default_rng(seed), {}

    def dense(name, *shape, gain=1.0, joint="."):
        spread = gain / np.sqrt(np.prod(shape[1:]))
        tensors[f"{name}{joint}weight"] = random.normal(0, spread, shape)
        tensors[f"{name}{joint}bias"] = random.normal(0, 0.02, shape[0])

    def norm(name):
        tensors[f"{name}.weight"] = random.uniform(0.8, 1.2, WIDTH)
        tensors[f"{name}.bias"] = random.normal(0, 0.02, WIDTH)

    def perceptron(name):
        dense(f"{name}.mlp.fc1", 2 * WIDTH, WIDTH)
        dense(f"{name}.mlp.fc2", WIDTH, 2 * WIDTH)

    dense("embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH)
    tensors["embeddings.position_embedding.weight"] = random.normal(
        0, 0.1, ((SIDE // PATCH) ** 2, WIDTH)
    )
    for name in (f"encoder.layers.{depth}" for depth in range(DEPTH)):
        norm(f"{name}.layer_norm1")
        norm(f"{name}.layer_norm2")
        for part in ("q", "k", "v", "out"):
            dense(f"{name}.self_attn.{part}_proj", WIDTH, WIDTH, gain=0.5)
        perceptron(name)
    norm("post_layernorm")
    norm("head.layernorm")
    tensors["head.probe"] = random.normal(0, 0.3, (1, 1, WIDTH))
    dense("head.attention.in_proj", 3 * WIDTH, WIDTH, joint="_")
    dense("head.attention.out_proj", WIDTH, WIDTH)
    perceptron("head")

    folder.mkdir(parents=True)
    stored = {f"vision_model.{name}": value.astype(np.float32) for name, value in tensors.items()}
    save_file(stored, folder / "model.safetensors")
    vision = {
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": DEPTH,
        "num_attention_heads": 4,
        "image_size": SIDE,
        "patch_size": PATCH,
    }
    (folder / "config.json").write_text(
        json.dumps({"model_type": "siglip", "vision_config": vision})
    )
    return folder
