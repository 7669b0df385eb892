"""The training step in PyTorch: on a CUDA device if there is one, eagerly or as a replayed CUDA graph."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.nn import functional

from workloads import LEARNING_RATE, Step, Workload


def padded_for(x: torch.Tensor, side: int, stride: int) -> tuple[torch.Tensor, int]:
    """Square images and the padding that together make SAME, which puts an odd pixel at the end."""
    missing = max((x.shape[-1] - 1) // stride * stride + side - x.shape[-1], 0)
    return functional.pad(x, (0, 1, 0, 1)) if missing % 2 else x, missing // 2


def best_device() -> str:
    """It is set to true float32."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    return "cuda" if torch.cuda.is_available() else "cpu"


def pytorch(workload: Workload, as_cuda_graph: bool) -> tuple[Step, str]:
    device = best_device()
    layers = []
    for weights, bias, stride in workload.layers():
        kernel = torch.tensor(weights, device=device)
        if stride:
            kernel = kernel.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        layers.append((kernel.requires_grad_(), torch.tensor(bias, device=device, requires_grad=True), stride))
    parameters = [parameter for *pair, _ in layers for parameter in pair]

    def loss_of(x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        for number, (weights, bias, stride) in enumerate(layers):
            x = x.relu() if number else x
            if stride:
                x, padding = padded_for(x.permute(0, 3, 1, 2), weights.shape[-1], stride)
                x = functional.conv2d(x, weights, bias, stride, padding).permute(0, 2, 3, 1)
            else:
                x = torch.addmm(bias, x.flatten(1), weights)
        return functional.cross_entropy(x, labels)

    return training_step(
        loss_of, parameters, LEARNING_RATE, workload.batches(1)[0] if as_cuda_graph else None
    ), torch.__version__


def training_step(
    loss_of: Callable[..., torch.Tensor],
    parameters: list[torch.Tensor],
    rate: float,
    captured_on: Sequence[np.ndarray] | None,
) -> Step:
    """A step of Adam. With a batch to capture it on, it is a replayed CUDA graph."""
    device = parameters[0].device
    # TensorFlow adds epsilon before the bias correction. This much after it is about the same over the first steps.
    optimizer = torch.optim.Adam(parameters, rate, eps=1.5e-7, fused=True, capturable=bool(captured_on))

    def train(*batch: torch.Tensor) -> torch.Tensor:
        loss = loss_of(*batch)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    if not captured_on:
        return lambda *batch: train(*(torch.from_numpy(part).to(device) for part in batch)).item()

    inputs = [torch.tensor(part, device=device) for part in captured_on]
    initial = [parameter.detach().clone() for parameter in parameters]
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            train(*inputs)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = train(*inputs)
    with torch.no_grad():  # undo the warm-up that capturing needs
        for parameter, value in zip(parameters, initial):
            parameter.copy_(value)
            for state in optimizer.state[parameter].values():
                state.zero_()

    def replay(*batch: np.ndarray) -> float:
        for tensor, part in zip(inputs, batch):
            tensor.copy_(torch.from_numpy(part), non_blocking=True)
        graph.replay()
        return loss.item()

    # The graph holds addresses, not references: keep the tensors that it uses alive.
    replay.keeps = train  # type: ignore[attr-defined]
    return replay
