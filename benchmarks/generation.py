"""Times greedy generation with GPT-2 beside transformers, each in its own process, and compares their tokens."""

import argparse
import statistics
import sys
import time
from pathlib import Path

from harness import called_apart

PROMPT = [32, 1366, 11125, 4823, 318]  # "A dataflow graph is"
TOKENS = 40


def ours(folder, grows):
    sys.path.append(str(Path(__file__).parent.parent / "samples"))
    from gpt2 import GPT2

    import tensor_stream as tf

    model, prompt = GPT2(Path(folder), grows), tf.placeholder(tf.int32, [None])
    generated, session = model.generate(prompt, TOKENS, len(PROMPT) + TOKENS), tf.Session(evaluator="opencl")
    model.load(session)
    return lambda: session.run(generated, {prompt: PROMPT}).tolist()


def transformers(folder):
    import torch
    from transformers import AutoModelForCausalLM

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, prompt = AutoModelForCausalLM.from_pretrained(folder).to(device), torch.tensor([PROMPT], device=device)
    return lambda: model.generate(prompt, do_sample=False, max_new_tokens=TOKENS)[0, len(PROMPT) :].tolist()


LIBRARIES = {"fixed": lambda x: ours(x, False), "growing": lambda x: ours(x, True), "transformers": transformers}


def measure(library, folder):
    generate, times = LIBRARIES[library](folder), []
    for _ in range(4):
        start, tokens = time.perf_counter(), generate()
        times.append(time.perf_counter() - start)
    return {"tokens": tokens, "first": times[0], "later": statistics.median(times[1:])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="with the model's config.json and model.safetensors")
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=list(LIBRARIES))
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="an interpreter with transformers")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    runs = {library: [] for library in options.libraries}
    for library in options.libraries * options.rounds:
        python = options.peers if library == "transformers" else sys.executable
        runs[library].append(called_apart(python, "generation:measure", library, options.folder))
    print(f"{'':12} tokens a second  first run, s  later runs, s")
    for library, each in runs.items():
        first, later = (statistics.median(run[key] for run in each) for key in ("first", "later"))
        print(f"{library:12} {TOKENS / later:15.1f} {first:13.2f} {later:14.3f}")
    if len({tuple(run["tokens"]) for each in runs.values() for run in each}) > 1:
        sys.exit("the tokens differ")
    print(f"All give the same {TOKENS} tokens")


if __name__ == "__main__":
    main()
