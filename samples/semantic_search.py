"""Find the passages of a text that are nearest in meaning to a question, with a sentence encoder in an ONNX file."""

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer

import tensor_stream as tf
import ts_onnx

OPTICKS = Path(__file__).parent / "data" / "opticks.txt"
MODEL, TOKENIZER = "onnx/model.onnx", "tokenizer.json"


class Encoder:
    """A model's vectors for the tokens, averaged into one of length 1 for each text."""

    def __init__(self, name: str, longest: int, trainable: Any = False) -> None:
        self.folder = Path(name if Path(name).is_dir() else snapshot_download(name, allow_patterns=[MODEL, TOKENIZER]))
        tokenizer = Tokenizer.from_file(str(self.folder / TOKENIZER))
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self.longest = longest

        self.model = ts_onnx.load(self.folder / MODEL, trainable=trainable)
        mask = tf.cast(self.model.inputs["attention_mask"], tf.float32)[..., None]
        self.vectors = tf.nn.l2_normalize(tf.reduce_sum(self.model.outputs["last_hidden_state"] * mask, 1), 1)

    def feeds(self, texts: list[str]) -> dict[tf.Tensor, np.ndarray]:
        """The batch is as wide as its longest text."""
        encoded = [self.tokenizer.encode(text) for text in texts]
        rows = [each.ids[: min(sum(each.attention_mask), self.longest)] for each in encoded]
        mask = np.arange(max(map(len, rows))) < np.array([len(row) for row in rows])[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        arrays = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}
        return {tensor: arrays[name] for name, tensor in self.model.inputs.items()}

    def encode(self, session: tf.Session, texts: list[str]) -> np.ndarray:
        """Texts of like length share a batch, so that little of it is padding."""
        order = np.argsort([len(text) for text in texts])
        batches = ([texts[at] for at in order[start : start + 32]] for start in range(0, len(texts), 32))
        return np.concatenate([session.run(self.vectors, self.feeds(batch)) for batch in batches])[np.argsort(order)]


def sentences_in(file: Path) -> list[str]:
    """Those of a dozen words or more."""
    sentences = re.split(r"(?<=[a-z]{2}[.?!]) ", " ".join(file.read_text(encoding="utf-8").split()))
    return [sentence for sentence in sentences if sentence.count(" ") >= 11]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--text", type=Path, default=OPTICKS, help="a UTF-8 file (default: Newton's Opticks)")
    parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="on Hugging Face, or a folder")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=["Why is the sky blue?", "How does a rainbow form?"])
    add_arguments(parser)
    options = parser.parse_args()
    if not (sentences := sentences_in(options.text)):
        parser.error(f"{options.text} has no sentence of a dozen words")

    encoder = Encoder(options.model, longest=128)
    with tf.Session() as session:
        scores = encoder.encode(session, options.questions) @ encoder.encode(session, sentences).T
    for question, row in zip(options.questions, scores):
        print(question)
        for at in np.argsort(-row)[:3]:
            print(f"  {row[at]:.2f}  {sentences[at][:200]}")


if __name__ == "__main__":
    main()
