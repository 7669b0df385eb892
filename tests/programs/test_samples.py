"""Each sample, run briefly. Most run on NumPy alone, since OpenCL takes seconds to build each new graph."""

import json
import os
import re
import struct
import subprocess
import sys

import numpy as np
import pytest

from onnx_support import parsed
from support import ROOT, normal

pytestmark = pytest.mark.slow

SAMPLES = ROOT / "samples"

on_both_evaluators = pytest.mark.parametrize("evaluator", ["reference", "opencl"])


def python(*arguments, folder, evaluator="reference"):
    environment = os.environ | {"TS_EVALUATOR": evaluator, "MPLBACKEND": "Agg", "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")


@pytest.fixture
def sample(tmp_path):
    """Runs a sample from another folder, and gives its output, or its complaint if it is meant to fail."""

    def run(name, *arguments, evaluator="reference", fails=False):
        finished = python(SAMPLES / f"{name}.py", *arguments, folder=tmp_path, evaluator=evaluator)
        assert (finished.returncode != 0) == fails, finished.stderr
        assert "Traceback" not in finished.stderr
        return finished.stderr if fails else finished.stdout

    return run


def figure(output, label):
    return float(re.search(rf"{label}: ([\d.e+-]+)", output)[1])


def losses(output):
    return [float(loss) for loss in re.findall(r"Step +\d+: loss (\S+)", output)]


def neighbors(output):
    return {word: set(nearest.split(", ")) for word, nearest in re.findall(r"Nearest to (\S+): (.*)", output)}


def test_linear_regression_nears_the_least_squares_line(sample):
    output = sample("linear_regression", "--epochs", 60)
    learned, exact = np.array(re.findall(r"width = (\S+) \* length (\S+)", output), float)
    np.testing.assert_allclose(learned, exact, atol=0.05)


def test_logistic_regression_separates_two_species(sample):
    output = sample("logistic_regression", "--steps", 300)
    assert losses(output)[-1] < 0.25
    assert figure(output, "Test accuracy") >= 90


def test_keras_lstm_tells_words_from_their_reversals(sample):
    assert figure(sample("keras_lstm", "--epochs", 3), "Test accuracy") >= 80


@on_both_evaluators
def test_iris_names_held_out_flowers(sample, evaluator):
    assert figure(sample("iris", evaluator=evaluator), "Test accuracy") >= 95


def test_the_gradients_by_hand_are_right_and_train_the_network(sample):
    output = sample("raw_neural_net", "--steps", 300)
    assert figure(output, "difference from tf.gradients") < 1e-5
    assert figure(output, "Test accuracy") >= 90


def test_a_seed_decides_the_run(sample):
    first, again, other = (sample("raw_neural_net", "--steps", 1, "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_nearest_neighbor_classifies_clothes(sample):
    assert figure(sample("nearest_neighbor", "--known", 1000, "--tests", 200), "Test accuracy") > 65


def test_mnist_softmax_classifies_clothes(sample):
    assert figure(sample("mnist_softmax", "--steps", 300), "Test accuracy") > 74


@pytest.mark.parametrize(
    ("evaluator", "options", "accuracy"),
    [("opencl", [], 78), ("reference", ["--dropout"], 74), ("reference", ["--activation", "sigmoid"], 45)],
    ids=["relu", "dropout", "sigmoid"],
)
def test_mnist_mlp_classifies_clothes(sample, evaluator, options, accuracy):
    assert figure(sample("mnist_mlp", "--steps", 300, *options, evaluator=evaluator), "Test accuracy") > accuracy


def test_mnist_mlp_writes_a_profile(sample, tmp_path):
    assert "MatMul" in sample("mnist_mlp", "--steps", 2, "--profile", "step.json")
    entries = json.loads((tmp_path / "step.json").read_text())["entries"]
    assert any("ApplyAdam" in entry["types"] for entry in entries)


def test_pinn_nears_the_exact_solution(sample, tmp_path):
    assert figure(sample("pinn", "--steps", 300), "Relative error") < 45  # 59% for the initial condition alone
    assert (tmp_path / "burgers.png").read_bytes().startswith(b"\x89PNG")


def test_the_images_can_come_from_a_folder(sample, tmp_path):
    labels = np.arange(10, dtype=np.uint8)
    images = 255 * np.eye(10, 784, dtype=np.uint8)
    for part in ("train", "t10k"):
        (tmp_path / f"{part}-images-idx3-ubyte").write_bytes(struct.pack(">4I", 0x803, 10, 28, 28) + images.tobytes())
        (tmp_path / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2I", 0x801, 10) + labels.tobytes())
    assert figure(sample("mnist_softmax", "--steps", 20, "--data", tmp_path), "Test accuracy") == 100


def test_a_folder_without_images_is_refused(sample):
    assert "no IDX files in misspelt" in sample("mnist_softmax", "--data", "misspelt", fails=True)


def test_the_rnn_echoes_its_input(sample):
    output = sample("rnn", "--steps", 300)
    heard, said = (re.search(rf"{row}: +(.*)", output)[1].split() for row in ("Heard", "Said"))
    assert said[3:] == heard[:-3]
    assert figure(output, "Final loss") < 0.05


@on_both_evaluators
def test_word_embeddings_bring_colours_together(sample, evaluator):
    output = sample("word_embeddings", "--steps", 1000, evaluator=evaluator)
    assert losses(output)[-1] < 0.42
    assert len(neighbors(output)["red"] & {"orange", "yellow", "green", "blue", "indigo", "violet"}) >= 2


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_word_embeddings_read_any_text(sample, tmp_path, encoding, newline):
    drinks = ["café", "thé", "eau", "lait", "jus", "cidre", "bière"]
    animals = ["chat", "chien", "âne", "loup", "ours", "cerf", "bœuf"]
    random = np.random.default_rng(0)
    lines = [" ".join(random.choice(topic, 200)).capitalize() for topic in (drinks, animals)]
    (tmp_path / "mots.txt").write_text("\n".join(lines), encoding=encoding, newline=newline)
    output = sample("word_embeddings", "mots.txt", "--steps", 20, "--words", "Café", "âne")
    assert "400 words, 14 of them different" in output
    assert neighbors(output) == {"café": set(drinks) - {"café"}, "âne": set(animals) - {"âne"}}


def test_word_embeddings_explain_what_they_cannot_use(sample, tmp_path):
    (tmp_path / "short.txt").write_text("Too few words.")
    assert "5 times or more" in sample("word_embeddings", "short.txt", fails=True)
    assert "smartphone" in sample("word_embeddings", "--words", "red", "smartphone", fails=True)


def test_the_tour_runs_and_agrees_with_its_stored_outputs():
    notebook = json.loads((SAMPLES / "tour.ipynb").read_text(encoding="utf-8"))
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    finished = python("-c", "\n".join("".join(cell["source"]) for cell in cells), folder=SAMPLES)
    assert finished.returncode == 0, finished.stderr
    stored = "".join(line for cell in cells for output in cell["outputs"] for line in output.get("text", []))
    # What comes before the training is exact on any device.
    assert finished.stdout.partition("Step")[0] == stored.partition("Step")[0]
    assert losses(finished.stdout) == pytest.approx(losses(stored), abs=0.005)
    assert losses(finished.stdout)[-1] < 0.05


@pytest.fixture
def encoder(tmp_path):
    """A folder with a tiny sentence encoder, of random weights, and the arguments that name it and a short text."""
    text = (SAMPLES / "data" / "opticks.txt").read_text(encoding="utf-8")[:60_000]
    (tmp_path / "book.txt").write_text(text, encoding="utf-8")
    vocabulary = {word: at for at, word in enumerate(["?", *sorted(set(text.split()) - {"?"})])}
    words = {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": words}
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    model = parsed(
        """g (int64[n, t] input_ids, int64[n, t] attention_mask) => (float[n, t, 32] last_hidden_state) {
            vectors = Gather (table, input_ids)
            last_hidden_state = MatMul (vectors, weights)
        }""",
        table=normal(len(vocabulary), 32) / 300,
        weights=normal(32, 32),
    )
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx" / "model.onnx").write_bytes(model.SerializeToString())
    return "--model", tmp_path, "--text", "book.txt"


def test_a_tuned_encoder_is_exported_and_finds_a_sentence(sample, encoder):
    first, *_, last = losses(sample("fine_tune", "tuned", *encoder, "--steps", 300))
    assert last < first / 2
    sentence = "If any other Papers writ on this Subject are got out of my Hands they are imperfect"
    assert sentence in sample("semantic_search", sentence, *encoder, "--model", "tuned").splitlines()[1]
