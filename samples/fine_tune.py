"""Adapt a pretrained sentence encoder to one book, and export it as ONNX for semantic_search.py or any other runtime.

It learns to match the first half of a sentence with the second, so it needs no labels. The end of the book is held out.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np
from semantic_search import MODEL, TOKENIZER, Encoder, add_arguments, sentences_in

import tensor_stream as tf
import ts_onnx

PAIRS = 16  # in a batch, where each is the others' counterexample


def halves(sentence: str) -> tuple[str, str]:
    words = sentence.split()[:40]
    return " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the tuned model")
    add_arguments(parser)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pairs = np.array([halves(sentence) for sentence in sentences_in(options.text)])
    if len(pairs) < 2 * PAIRS:
        parser.error(f"{options.text} needs at least {2 * PAIRS} sentences of a dozen words")
    training, held_out = np.split(pairs, [len(pairs) * 4 // 5])

    encoder = Encoder(options.model, longest=64, trainable=lambda name: "embeddings" not in name)
    firsts, seconds = tf.split(encoder.vectors, 2)
    logits = 20 * tf.matmul(firsts, seconds, transpose_b=True)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.range(PAIRS), logits=logits))
    train = tf.train.AdamOptimizer(5e-5).minimize(loss)

    def report(when: str) -> None:
        firsts, seconds = (encoder.encode(session, list(column)) for column in held_out.T)
        found = np.argmax(firsts @ seconds.T, 1) == np.arange(len(held_out))
        print(f"Matched {when}: {100 * found.mean():.1f}% of {len(found)} held-out sentences")

    random = np.random.default_rng(options.seed)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        report("before")
        for step in range(1, options.steps + 1):
            batch = random.choice(training, PAIRS, replace=False)
            value, _ = session.run([loss, train], encoder.feeds(list(batch.T.ravel())))
            if step % 25 == 0:
                print(f"Step {step:4}: loss {value:.3f}")
        report("after")
        ts_onnx.export(session, encoder.model.inputs, encoder.model.outputs, options.folder / MODEL)
    if options.folder.resolve() != encoder.folder.resolve():
        shutil.copyfile(encoder.folder / TOKENIZER, options.folder / TOKENIZER)
    print(f"Wrote {options.folder / MODEL}")


if __name__ == "__main__":
    main()
