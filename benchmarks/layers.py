"""Times single layers, forward and gradient together, beside PyTorch. All the arrays stay on the device."""

import argparse
import importlib.util
import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from harness import Interpreter, Timer, in_turns, speed_columns, timer_of

Shape = tuple[int, ...]
Pass = tuple[Callable[[], None], Callable[[], list[float]]]  # to run it, and to get the norms of its results


class Layer(NamedTuple):
    """Shapes are TensorFlow's. Each function takes its library's `nn` functions, the images and the weights."""

    images: Shape
    weights: list[Shape]
    outputs: Shape
    in_graph: Callable[..., Any]
    in_pytorch: Callable[..., Any]
    filter_order: Shape = (3, 2, 0, 1)  # from TensorFlow's axes to PyTorch's


LAYERS = {
    "max-pool": Layer(
        *((32, 57, 57, 64), [], (32, 28, 28, 64)),
        lambda nn, x: nn.max_pool(x, 3, 2, "VALID"),
        lambda nn, x: nn.max_pool2d(x, 3, 2),
    ),
    "avg-pool": Layer(
        *((32, 56, 56, 64), [], (32, 28, 28, 64)),
        lambda nn, x: nn.avg_pool(x, 2, 2, "VALID"),
        lambda nn, x: nn.avg_pool2d(x, 2, 2),
    ),
    "transposed": Layer(
        *((32, 16, 16, 128), [(4, 4, 64, 128)], (32, 32, 32, 64)),
        lambda nn, x, w: nn.conv2d_transpose(x, w, [32, 32, 32, 64], 2, "SAME"),
        lambda nn, x, w: nn.conv_transpose2d(x, w, stride=2, padding=1),
    ),
    "depthwise": Layer(
        *((32, 56, 56, 128), [(3, 3, 128, 1)], (32, 56, 56, 128)),
        lambda nn, x, w: nn.depthwise_conv2d(x, w, 1, "SAME"),
        lambda nn, x, w: nn.conv2d(x, w, padding=1, groups=128),
        filter_order=(2, 3, 0, 1),
    ),
    "dilated": Layer(
        *((32, 28, 28, 64), [(3, 3, 64, 64)], (32, 28, 28, 64)),
        lambda nn, x, w: nn.atrous_conv2d(x, w, 2, "SAME"),
        lambda nn, x, w: nn.conv2d(x, w, padding=2, dilation=2),
    ),
    "batch-norm": Layer(
        *((32, 56, 56, 64), [(64,), (64,)], (32, 56, 56, 64)),
        lambda nn, x, scale, offset: nn.fused_batch_norm(x, scale, offset, epsilon=1e-3)[0],
        lambda nn, x, scale, offset: nn.batch_norm(x, None, None, scale, offset, training=True, eps=1e-3),
    ),
}


def arrays(layer: Layer) -> list[np.ndarray]:
    """The gradient for the outputs, the images and the weights."""
    generator = np.random.default_rng(0)
    return [generator.standard_normal(shape, np.float32) for shape in (layer.outputs, layer.images, *layer.weights)]


def tensor_stream(layer: Layer, evaluator: str) -> Pass:
    import tensor_stream as tf

    grad, *inputs = map(tf.Variable, arrays(layer))
    y = layer.in_graph(tf.nn, *inputs)
    results = [y, *tf.gradients(y, inputs, grad)]
    kept = [tf.Variable(tf.zeros(result.shape)) for result in results]
    step, session = tf.group(*map(tf.assign, kept, results)), tf.Session(evaluator=evaluator)
    session.run(tf.global_variables_initializer())
    return lambda: session.run(step), lambda: [np.linalg.norm(each.astype(float)) for each in session.run(kept)]


def pytorch(layer: Layer, layout: str) -> Pass:
    import torch

    device, results = "cuda" if torch.cuda.is_available() else "cpu", []
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True

    def placed(array: np.ndarray, order: Shape) -> torch.Tensor:
        x = torch.tensor(array, device=device)
        return x.permute(order).contiguous(memory_format=getattr(torch, layout)) if x.ndim == 4 else x

    grad, *inputs = (placed(x, (0, 3, 1, 2) if at < 2 else layer.filter_order) for at, x in enumerate(arrays(layer)))
    inputs = [x.requires_grad_() for x in inputs]

    def step() -> None:
        y = layer.in_pytorch(torch.nn.functional, *inputs)
        results[:] = y.detach(), *torch.autograd.grad(y, inputs, grad)
        if device == "cuda":
            torch.cuda.synchronize()

    return step, lambda: [each.double().norm().item() for each in results]


# Each library's function and its argument, and the package that it needs.
LIBRARIES = {
    "opencl": (tensor_stream, "opencl", "ts_opencl"),
    "reference": (tensor_stream, "reference", "ts_reference"),
    "pytorch": (pytorch, "channels_last", "torch"),
    "pytorch-nchw": (pytorch, "contiguous_format", "torch"),
}


def prepare(library: str, layer: str) -> tuple[Timer | None, list[float] | None]:
    function, argument, package = LIBRARIES[library]
    if importlib.util.find_spec(package) is None:
        return None, None
    step, norms = function(LAYERS[layer], argument)
    for _ in range(3):
        step()
    return timer_of(step), norms()


def compare(layer: str, options: argparse.Namespace) -> bool:
    """Prints a row for each library, and says whether all their results agree."""
    rivals, norms = {}, []
    with ExitStack() as stack:
        for library in options.libraries:
            interpreter = stack.enter_context(Interpreter(options.peers if "pytorch" in library else sys.executable))
            if found := interpreter.prepare("layers:prepare", library, layer):
                rivals[library] = interpreter
                norms.append(found)
            else:
                print(f"{layer:11} {library:13} left out: it is not installed")
        times = in_turns(rivals, options.turns)
    peers = [times[library] for library in times if "pytorch" in library]
    for library, seconds in times.items():
        print(f"{layer:11} {library:13} {speed_columns(seconds, *peers)}", flush=True)
    return np.allclose(norms, norms[:1], rtol=1e-4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layers", nargs="+", choices=LAYERS, default=list(LAYERS))
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES, default=["opencl", "pytorch", "pytorch-nchw"])
    parser.add_argument("--peers", default=sys.executable, metavar="PYTHON", help="the interpreter that has PyTorch")
    parser.add_argument("--turns", type=int, default=9)
    options = parser.parse_args()
    print(f"{'':11} {'library':13}  µs a pass  best peer")
    if disagreeing := [layer for layer in options.layers if not compare(layer, options)]:
        sys.exit(f"the results disagree on {', '.join(disagreeing)}, so those times compare different work")


if __name__ == "__main__":
    main()
