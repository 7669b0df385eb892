"""Trains a bidirectional LSTM in Keras to tell Newton's words from the same words spelt backwards."""

import argparse
import os
import re

import numpy as np
from sample_data import FOLDER, every_fifth

# `tensor-stream run` sets these two by itself.
os.environ.setdefault("KERAS_BACKEND", "tensorstream")
os.environ.setdefault("KERAS_ALLOW_UNOFFICIAL_BACKEND", "1")

import keras


def examples(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word and its reversal, as letters from 1 to 26 padded with zeros; and which are reversed."""
    spellings = [[ord(letter) - ord("a") + 1 for letter in word[::step]] for word in words for step in (1, -1)]
    return keras.utils.pad_sequences(spellings, padding="post"), np.arange(len(spellings)) % 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    keras.utils.set_random_seed(arguments.seed)

    words = np.unique(re.findall(r"[a-z]{3,}", (FOLDER / "opticks.txt").read_text(encoding="utf-8").lower()))
    held_out = every_fifth(len(words))
    model = keras.Sequential(
        [
            keras.Input([None], dtype="int32"),
            keras.layers.Embedding(27, 16, mask_zero=True),
            keras.layers.Bidirectional(keras.layers.LSTM(32)),
            keras.layers.Dense(1, activation="sigmoid"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), "binary_crossentropy", metrics=["accuracy"])
    model.fit(*examples(words[~held_out]), batch_size=64, epochs=arguments.epochs, verbose=2)
    _, accuracy = model.evaluate(*examples(words[held_out]), verbose=0)
    print(f"Test accuracy: {accuracy:.1%}")


if __name__ == "__main__":
    main()
