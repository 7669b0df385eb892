"""The training step in PyTorch: on a CUDA device if there is one, eagerly or as a replayed CUDA graph."""

import numpy as np
import torch
from torch.nn import functional

from workloads import LEARNING_RATE, Step, Workload


def _convolve(x: torch.Tensor, weights: torch.Tensor, bias: torch.Tensor, stride: int) -> torch.Tensor:
    """SAME padding, which puts an odd pixel at the end. Images are square."""
    missing = max((x.shape[-1] - 1) // stride * stride + weights.shape[-1] - x.shape[-1], 0)
    if missing % 2:
        x = functional.pad(x, (0, 1, 0, 1))
    return functional.conv2d(x, weights, bias, stride, missing // 2)


def pytorch(workload: Workload, as_cuda_graph: bool) -> tuple[Step, str]:
    device = "cuda" if as_cuda_graph or torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    layers = []
    for weights, bias, stride in workload.layers():
        kernel = torch.tensor(weights, device=device)
        if stride:
            kernel = kernel.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        layers.append((kernel.requires_grad_(), torch.tensor(bias, device=device, requires_grad=True), stride))
    parameters = [parameter for *pair, _ in layers for parameter in pair]
    # TensorFlow adds epsilon before the bias correction. This much after it is about the same over the first steps.
    optimizer = torch.optim.Adam(parameters, LEARNING_RATE, eps=1.5e-7, fused=True, capturable=as_cuda_graph)

    def train(x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        for number, (weights, bias, stride) in enumerate(layers):
            x = x.relu() if number else x
            if stride:
                x = _convolve(x.permute(0, 3, 1, 2), weights, bias, stride).permute(0, 2, 3, 1)
            else:
                x = torch.addmm(bias, x.flatten(1), weights)
        loss = functional.cross_entropy(x, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.detach()

    if not as_cuda_graph:
        return lambda *batch: train(*(torch.from_numpy(part).to(device) for part in batch)).item(), torch.__version__

    inputs = [torch.tensor(part, device=device) for part in workload.batches(1)[0]]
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
    return replay, torch.__version__
