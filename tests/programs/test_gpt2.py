"""The GPT-2 sample on a tiny model of random weights, beside NumPy with no cache."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

import tensor_stream as tf
from support import ROOT, normal

WIDTH, HEADS, LAYERS = 16, 2, 2


@pytest.fixture
def weights(tmp_path):
    matrices = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    shapes = {"wte.weight": (50, WIDTH), "wpe.weight": (20, WIDTH), "ln_f.weight": (WIDTH,), "ln_f.bias": (WIDTH,)}
    for layer in range(LAYERS):
        shapes |= {f"h.{layer}.ln_{n}.{part}": (WIDTH,) for n in (1, 2) for part in ("weight", "bias")}
        for name, (rows, columns) in matrices.items():
            shapes[f"h.{layer}.{name}.weight"] = rows * WIDTH, columns * WIDTH
            shapes[f"h.{layer}.{name}.bias"] = (columns * WIDTH,)
    arrays = {
        name: normal(*shape, seed=seed) * (0.1 if "bias" in name else 1)
        for seed, (name, shape) in enumerate(shapes.items())
    }
    save_file(arrays, tmp_path / "model.safetensors")
    config = {"n_head": HEADS, "n_embd": WIDTH, "n_layer": LAYERS, "layer_norm_epsilon": 1e-5}
    (tmp_path / "config.json").write_text(json.dumps(config))
    return arrays


def next_token(weights, tokens):
    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def dense(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][tokens].astype(float) + weights["wpe.weight"][: len(tokens)]
    for h in (f"h.{layer}" for layer in range(LAYERS)):
        q, k, v = dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn").reshape(len(x), 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = np.where(np.tri(len(x)), q @ k.mT / np.sqrt(WIDTH / HEADS), -np.inf)
        attention = np.exp(scores - scores.max(2, keepdims=True))
        attended = attention / attention.sum(2, keepdims=True) @ v
        x = x + dense(attended.transpose(1, 0, 2).reshape(x.shape), f"{h}.attn.c_proj")
        y = dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        x = x + dense(y * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))) / 2, f"{h}.mlp.c_proj")
    return int((norm(x, "ln_f")[-1] @ weights["wte.weight"].T).argmax())


@pytest.mark.parametrize(("evaluator", "grows"), [("reference", False), ("reference", True), ("opencl", False)])
def test_a_cache_changes_no_token(weights, tmp_path, monkeypatch, evaluator, grows):
    monkeypatch.syspath_prepend(ROOT / "samples")
    from gpt2 import GPT2

    tokens = [3, 41, 7]
    for _ in range(12):
        tokens.append(next_token(weights, tokens))
    assert len(set(tokens[3:])) > 3
    model, prompt = GPT2(tmp_path, grows), tf.placeholder(tf.int32, [None])
    generated, session = model.generate(prompt, 12, room=16), tf.Session(evaluator=evaluator, profile_enabled=True)
    model.load(session)
    assert session.run(generated, {prompt: tokens[:3]}).tolist() == tokens[3:]
    assert {entry.device for entry in session.profile.entries} == {f"/ts:{evaluator}:0"}
