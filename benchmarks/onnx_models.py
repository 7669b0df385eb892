"""Times four ONNX models beside onnxruntime, each in its own process, and compares their outputs.

One run is a pass over inputs of several lengths, or of several batch sizes for the images. The text and speech models
come from Hugging Face. The image models are exported from PyTorch into the folder, unless they are there already.

The outputs agree if they differ by at most 1e-4 of the largest. A model can amplify rounding beyond that, as the voice
does. Then it is run in float64 too, and ours must be at most twice as far from that as onnxruntime is.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness import Interpreter, called_apart, in_turns, speed_columns, timer_of

DOWNLOADED = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
EXPORTED = {"resnet50": "microsoft/resnet-50", "vit": "google/vit-base-patch16-224"}
TOLERANCE = 1e-4


def inputs_for(model):
    random = np.random.default_rng(0)
    if model == "minilm":
        batches = [random.integers(1000, 20000, (8, length)) for length in (23, 61, 40, 128, 17, 90)]
        return [{"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids} for ids in batches]
    if model == "piper":
        quiet = np.float32([0, 1, 0])  # the scales of the noise, of the length, and of the durations' noise
        phonemes = [random.integers(1, 100, (1, length)) for length in (45, 110, 70, 160)]
        return [{"input": ids, "input_lengths": np.int64([ids.size]), "scales": quiet} for ids in phonemes]
    return [{"pixels": random.standard_normal((batch, 3, 224, 224), np.float32)} for batch in (1, 3, 2)]


def export(model, file):
    import torch
    from transformers import AutoModelForImageClassification

    network = AutoModelForImageClassification.from_pretrained(EXPORTED[model]).eval()
    example = (torch.zeros(2, 3, 224, 224),)
    torch.onnx.export(network, example, file, input_names=["pixels"], dynamic_shapes=({0: "batch"},))


def ours(file):
    from ts_onnx import backend

    return backend.prepare(file, evaluator="opencl").run


def onnxruntime(file):
    import onnxruntime

    # Its GPU provider would otherwise round to tf32.
    wanted = [("CUDAExecutionProvider", {"use_tf32": 0}), ("CPUExecutionProvider", {})]
    providers = [each for each in wanted if each[0] in onnxruntime.get_available_providers()]
    session = onnxruntime.InferenceSession(file, providers=providers)
    return lambda inputs: session.run(None, inputs)


LIBRARIES = {"tensor_stream": ours, "onnxruntime": onnxruntime}


def prepare(library, model, file, results):
    """The timer, and the seconds of the first pass, whose outputs are saved."""
    run, inputs, outputs = LIBRARIES[library](file), inputs_for(model), []
    first = timer_of(lambda: outputs.extend(run(each)[0] for each in inputs))()
    np.save(results, np.concatenate(outputs, axis=None))
    return timer_of(lambda: [run(each) for each in inputs]), first


def file_of(model, options):
    file = options.folder / f"{model}.onnx"
    if not file.exists() and model in DOWNLOADED:
        from huggingface_hub import hf_hub_download

        return hf_hub_download(*DOWNLOADED[model])
    if not file.exists():
        options.folder.mkdir(parents=True, exist_ok=True)
        called_apart(options.peers, "onnx_models:export", model, str(file))
    return str(file)


def save_in_float64(model, file, results):
    from onnx_float64 import first_output

    np.save(results, np.concatenate([first_output(file, each) for each in inputs_for(model)], axis=None))


def distance(got, expected):
    return abs(got - expected).max() / abs(expected).max() if got.shape == expected.shape else np.inf


def is_as_accurate(model, file, got, peers):
    with tempfile.TemporaryDirectory() as folder:
        called_apart(sys.executable, "onnx_models:save_in_float64", model, file, f"{folder}/exact")
        exact = np.load(f"{folder}/exact.npy")
    errors = distance(got, exact), distance(peers, exact)
    print(f"{'':10} from float64: ours {errors[0]:.1e}, onnxruntime {errors[1]:.1e}")
    return errors[0] <= 2 * errors[1] < np.inf


def compare(model, options):
    """Prints a row, and tells whether the outputs agree."""
    file = file_of(model, options)
    with tempfile.TemporaryDirectory() as folder, Interpreter() as own, Interpreter(options.peers) as peer:
        rivals = dict(zip(LIBRARIES, (own, peer)))
        first, _ = (
            each.prepare("onnx_models:prepare", name, model, file, f"{folder}/{name}") for name, each in rivals.items()
        )
        got, expected = (np.load(f"{folder}/{name}.npy") for name in rivals)
        times, peer_times = in_turns(rivals, options.turns).values()
    error = distance(got, expected)
    speeds = f"{np.median(peer_times) * 1e6:15,.0f} {speed_columns(times, peer_times)}"
    print(f"{model:10} {speeds} {first:14.1f} {error:10.1e}")
    return error <= TOLERANCE or is_as_accurate(model, file, got, expected)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where MODEL.onnx is looked for, and the exported ones are kept")
    parser.add_argument("--models", nargs="+", choices=[*DOWNLOADED, *EXPORTED], default=[*DOWNLOADED, *EXPORTED])
    parser.add_argument(
        "--peers",
        default=sys.executable,
        metavar="PYTHON",
        help="an interpreter with onnxruntime; to export, also with torch, transformers and onnxscript",
    )
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    print(f"{'':10} onnxruntime, µs   ours, µs      ratio  first pass, s      error")
    if not all([compare(model, options) for model in options.models]):  # noqa: C419
        sys.exit("the outputs differ")


if __name__ == "__main__":
    main()
