"""Continues a text with GPT-2. One run generates all of it, in a `while_loop` that carries a key-value cache."""

import argparse
import json
import math
import time
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import tensor_stream as tf

FILES = ["config.json", "model.safetensors", "tokenizer.json"]
Cache = list[tuple[tf.Tensor, tf.Tensor]]  # each layer's keys and values, as [heads, positions, width]


class GPT2:
    """With `grows`, each token is joined to the cache. Otherwise it is written into one of a fixed size."""

    def __init__(self, folder: Path, grows: bool = False) -> None:
        self.config, self.grows = json.loads((folder / "config.json").read_text(encoding="utf-8")), grows
        self.heads, self.width = self.config["n_head"], self.config["n_embd"] // self.config["n_head"]
        arrays = load_file(folder / "model.safetensors")
        self.stored = {name.removeprefix("transformer."): array for name, array in arrays.items()}
        self.variables: dict[str, tf.Variable] = {}

    def weights(self, name: str) -> tf.Variable:
        if name not in self.variables:  # from a placeholder, so that the graph holds no second copy
            array = self.stored[name]
            self.variables[name] = tf.Variable(lambda: tf.placeholder(array.dtype, array.shape), name=name)
        return self.variables[name]

    def load(self, session: tf.Session) -> None:
        for name, variable in self.variables.items():
            variable.load(self.stored[name], session)
        self.stored.clear()

    def dense(self, x: tf.Tensor, name: str) -> tf.Tensor:
        return x @ self.weights(f"{name}.weight") + self.weights(f"{name}.bias")

    def normalized(self, x: tf.Tensor, name: str) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [1], keep_dims=True)
        x = (x - mean) * tf.rsqrt(variance + self.config["layer_norm_epsilon"])
        return x * self.weights(f"{name}.weight") + self.weights(f"{name}.bias")

    def remembered(self, old: tf.Tensor, new: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        if self.grows:
            return tf.concat([old, new], 1)
        offsets = tf.range(tf.shape(old)[1]) - positions[0]
        spread = tf.gather(new, tf.clip_by_value(offsets, 0, tf.size(positions) - 1), axis=1)
        return tf.where_v2(offsets[:, None] < 0, old, spread)  # what lies beyond the new tokens is masked

    def step(self, tokens: tf.Tensor, positions: tf.Tensor, cache: Cache) -> tuple[tf.Tensor, Cache]:
        """The likeliest token to follow these, and the cache with them in it."""
        x, updated = (
            tf.gather(self.weights("wte.weight"), tokens) + tf.gather(self.weights("wpe.weight"), positions),
            [],
        )
        for layer, (keys, values) in enumerate(cache):
            mixed = self.dense(self.normalized(x, f"h.{layer}.ln_1"), f"h.{layer}.attn.c_attn")
            query, key, value = tf.unstack(
                tf.transpose(tf.reshape(mixed, [-1, 3, self.heads, self.width]), [1, 2, 0, 3])
            )
            keys, values = self.remembered(keys, key, positions), self.remembered(values, value, positions)
            updated.append((keys, values))

            scores = tf.matmul(query, keys, transpose_b=True) / math.sqrt(self.width)
            is_future = tf.range(tf.shape(keys)[1]) > positions[:, None]
            attended = tf.nn.softmax(tf.where_v2(is_future, -math.inf, scores)) @ values
            attended = tf.reshape(tf.transpose(attended, [1, 0, 2]), [-1, self.heads * self.width])
            x += self.dense(attended, f"h.{layer}.attn.c_proj")

            hidden = self.dense(self.normalized(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp.c_fc")
            hidden *= (1 + tf.tanh(math.sqrt(2 / math.pi) * (hidden + 0.044715 * hidden * tf.square(hidden)))) / 2
            x += self.dense(hidden, f"h.{layer}.mlp.c_proj")
        last = self.normalized(tf.reshape(x[-1], [1, -1]), "ln_f")
        return tf.argmax(
            tf.matmul(last, self.weights("wte.weight"), transpose_b=True), 1, output_type=tf.int32
        ), updated

    def generate(self, prompt: tf.Tensor, count: int, room: int) -> tf.Tensor:
        """The `count` greedy tokens that follow a prompt. Together they must fit in `room` positions."""
        length, empty = tf.size(prompt), tf.zeros([self.heads, 0 if self.grows else room, self.width])
        first, cache = self.step(prompt, tf.range(length), [(empty, empty)] * self.config["n_layer"])

        def body(at: tf.Tensor, token: tf.Tensor, tokens: tf.Tensor, cache: Cache) -> tuple:
            token, cache = self.step(token, tf.stack([length + at - 1]), cache)
            return at + 1, token, tf.where_v2(tf.range(count) < at, tokens, token), cache

        held = tf.TensorShape([self.heads, None if self.grows else room, self.width])
        shapes = [tf.TensorShape([]), tf.TensorShape([1]), tf.TensorShape([count]), [(held, held)] * len(cache)]
        return tf.while_loop(lambda at, *_: at < count, body, [1, first, tf.tile(first, [count]), cache], shapes)[2]


def model_folder(name: str) -> Path:
    return Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=FILES))


def tokenizer_in(folder: Path) -> Any:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # transformers still needs version 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="A dataflow graph is")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate (default: %(default)s)")
    parser.add_argument("--model", default="openai-community/gpt2", help="on Hugging Face, or a folder")
    parser.add_argument("--grow", action="store_true", help="let the cache grow, so that each token is planned anew")
    options = parser.parse_args()

    folder = model_folder(options.model)
    tokenizer, model = tokenizer_in(folder), GPT2(folder, options.grow)
    ids, longest = tokenizer.encode(options.prompt).ids, model.config["n_positions"]
    if not ids or not 0 < options.tokens <= longest - len(ids):
        parser.error(f"the prompt and the new tokens must be at least one each, and at most {longest} together")
    prompt = tf.placeholder(tf.int32, [None])
    generated = model.generate(prompt, options.tokens, room=len(ids) + options.tokens)

    with tf.Session() as session:
        model.load(session)
        start, tokens = time.perf_counter(), session.run(generated, {prompt: ids})
        print(tokenizer.decode([*ids, *tokens.tolist()]))
        print(f"\n{options.tokens} tokens in {time.perf_counter() - start:.1f} s, with planning and building")


if __name__ == "__main__":
    main()
