"""Learns a vector for each word of a text from the company that it keeps (skip-gram), and prints the nearest words."""

import argparse
import re
from collections import Counter
from pathlib import Path

import numpy as np
from sample_data import FOLDER

import tensor_stream as tf

DIMENSIONS = 48
WINDOW = 4
DECOYS = 5
BATCH = 512
MINIMUM_COUNT = 5
NEIGHBORS = 6
WORDS_OF_OPTICKS = ["red", "three", "glass", "water", "inch", "greater", "refraction", "salt"]


class Text:
    """A text as numbers: a word's number is its place in `vocabulary`, which has the commonest first."""

    def __init__(self, path: Path, random: np.random.Generator) -> None:
        words = re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)?", path.read_text(encoding="utf-8-sig").lower())
        counts = {word: count for word, count in Counter(words).most_common() if count >= MINIMUM_COUNT}
        if len(counts) <= NEIGHBORS:
            raise ValueError(f"it needs more than {NEIGHBORS} words that occur {MINIMUM_COUNT} times or more")
        self.vocabulary = list(counts)
        self.number_of = {word: number for number, word in enumerate(self.vocabulary)}
        self.numbers = np.array([self.number_of[word] for word in words if word in counts])
        self.frequencies = np.bincount(self.numbers) / len(self.numbers)
        self.random = random

    def next_batch(self) -> tuple[np.ndarray, np.ndarray]:
        """BATCH words, each with a row of candidates: a word that stood near it, and then DECOYS random words."""
        # Words like "the" say little about their company, so the commoner a word is, the likelier it is skipped.
        keep_probabilities = np.sqrt(0.001 / self.frequencies)
        pairs = np.empty((0, 2), int)
        while len(pairs) < BATCH:
            places = self.random.integers(len(self.numbers), size=4 * BATCH)
            offsets = self.random.choice([*range(-WINDOW, 0), *range(1, WINDOW + 1)], len(places))
            drawn = self.numbers.take(np.column_stack([places, places + offsets]), mode="wrap")
            kept = (self.random.random(drawn.shape) < keep_probabilities[drawn]).all(1)
            pairs = np.vstack([pairs, drawn[kept]])
        odds = self.frequencies**0.75
        decoys = self.random.choice(len(odds), (BATCH, DECOYS), p=odds / odds.sum())
        return pairs[:BATCH, 0], np.column_stack([pairs[:BATCH, 1], decoys])


class SkipGram:
    def __init__(self, vocabulary_size: int) -> None:
        self.words = tf.placeholder(tf.int32, [None])
        self.candidates = tf.placeholder(tf.int32, [None, 1 + DECOYS])
        embeddings = tf.Variable(tf.random_uniform([vocabulary_size, DIMENSIONS], -0.05, 0.05))
        context_embeddings = tf.Variable(tf.zeros([vocabulary_size, DIMENSIONS]))

        # Negative sampling: instead of a softmax over the vocabulary, ask of a few words, "did you stand near?"
        word_vectors = tf.nn.embedding_lookup(embeddings, self.words)
        candidate_vectors = tf.nn.embedding_lookup(context_embeddings, self.candidates)
        logits = tf.reduce_sum(tf.expand_dims(word_vectors, 1) * candidate_vectors, 2)
        stood_near = tf.ones_like(logits) * ([1.0] + [0.0] * DECOYS)
        losses = tf.nn.sigmoid_cross_entropy_with_logits(labels=stood_near, logits=logits)
        self.loss = tf.reduce_mean(losses)
        # The sum, because each row is in few examples, and a mean would shrink its gradient to nothing.
        self.train = tf.train.AdagradOptimizer(0.1).minimize(tf.reduce_sum(losses))

        # The dot product of unit vectors is the cosine of their angle.
        directions = tf.nn.l2_normalize(embeddings, 1)
        similarities = tf.matmul(tf.nn.embedding_lookup(directions, self.words), directions, transpose_b=True)
        self.nearest = tf.nn.top_k(similarities, 1 + NEIGHBORS).indices[:, 1:]  # the first is the word itself


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", nargs="?", type=Path, help="a UTF-8 text file (default: Newton's Opticks)")
    parser.add_argument("--words", nargs="+", type=str.lower, metavar="WORD", help="the words to find neighbors for")
    parser.add_argument("--steps", type=int, default=5000, help="training steps of 512 words (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tf.set_random_seed(options.seed)

    path = options.text or FOLDER / "opticks.txt"
    try:
        text = Text(path, np.random.default_rng(options.seed))
    except (OSError, ValueError) as error:
        parser.error(f"cannot learn from {path}: {error}")
    # The very commonest words are dull, so those of another text are taken from a little way down.
    queries = options.words or (text.vocabulary[len(text.vocabulary) // 20 :][:8] if options.text else WORDS_OF_OPTICKS)
    if unknown := [word for word in queries if word not in text.number_of]:
        parser.error(f"these words occur fewer than {MINIMUM_COUNT} times in {path}: {', '.join(unknown)}")
    print(f"{path.name}: {len(text.numbers):,} words, {len(text.vocabulary):,} of them different")

    model = SkipGram(len(text.vocabulary))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for step in range(options.steps):
            words, candidates = text.next_batch()
            loss, _ = session.run([model.loss, model.train], {model.words: words, model.candidates: candidates})
            if step % 500 == 0 or step == options.steps - 1:
                print(f"Step {step:4}: loss {loss:.4f}")
        nearest = session.run(model.nearest, {model.words: [text.number_of[word] for word in queries]})

    for word, neighbors in zip(queries, nearest):
        print(f"Nearest to {word}: {', '.join(text.vocabulary[number] for number in neighbors)}")


if __name__ == "__main__":
    main()
