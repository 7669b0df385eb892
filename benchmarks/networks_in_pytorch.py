"""The networks of `networks` in PyTorch, from the same weights: channels-last, with its own LSTM and attention."""

from collections.abc import Callable

import torch
from torch.nn import functional

from networks import CLASSES, LSTM_WORDS, MOBILENET_STAGES, RESNET_STAGES, WORDS, Size
from with_graphs import initial_weights
from with_pytorch import padded_for

Tensor = torch.Tensor


class Parameters:
    """Gives the same tensors in the same order in each pass, and makes them in the first."""

    def __init__(self, device: str) -> None:
        self.all: list[Tensor] = []
        self._made: list[object] = []
        self._device, self._weights, self._next = device, initial_weights(), 0

    def rewind(self) -> None:
        self._next = 0

    def next(self, make: Callable[[], Tensor | torch.nn.Module]):
        if self._next == len(self._made):
            self._made.append(made := make().to(self._device))
            self.all += made.parameters() if isinstance(made, torch.nn.Module) else [made.requires_grad_()]
        self._next += 1
        return self._made[self._next - 1]

    def drawn(self, *shape: int) -> Tensor:
        return torch.from_numpy(self._weights(shape))

    def filters(self, *shape: int, order: tuple[int, ...] = (3, 2, 0, 1)) -> Tensor:
        return self.next(lambda: self.drawn(*shape).permute(order).contiguous(memory_format=torch.channels_last))

    def filled(self, size: int, value: float) -> Tensor:
        return self.next(lambda: torch.full([size], value))

    def dense(self, x: Tensor, units: int) -> Tensor:
        weights = self.next(lambda: self.drawn(x.shape[-1], units))
        return torch.addmm(self.filled(units, 0.0), x, weights)


def _normalised(p: Parameters, x: Tensor) -> Tensor:
    return functional.batch_norm(x, None, None, p.filled(x.shape[1], 1.0), p.filled(x.shape[1], 0.0), True, eps=1e-3)


def _convolved(p: Parameters, x: Tensor, side: int, channels: int, stride: int = 1) -> Tensor:
    x, padding = padded_for(x, side, stride)
    return _normalised(p, functional.conv2d(x, p.filters(side, side, x.shape[1], channels), None, stride, padding))


def resnet50(p: Parameters, images: Tensor, size: Size) -> Tensor:
    x = functional.max_pool2d(_convolved(p, images.permute(0, 3, 1, 2), 7, 64, 2).relu(), 3, 2, ceil_mode=True)
    for width, blocks, first_stride in RESNET_STAGES:
        for block in range(blocks):
            stride = 1 if block else first_stride
            y = _convolved(p, _convolved(p, _convolved(p, x, 1, width).relu(), 3, width, stride).relu(), 1, 4 * width)
            x = (y + (x if block else _convolved(p, x, 1, 4 * width, stride))).relu()
    return p.dense(x.mean((2, 3)), CLASSES)


def mobilenet(p: Parameters, images: Tensor, size: Size) -> Tensor:
    x = functional.relu6(_convolved(p, images.permute(0, 3, 1, 2), 3, 32, 2))
    for expansion, channels, blocks, first_stride in MOBILENET_STAGES:
        for block in range(blocks):
            stride, wide = 1 if block else first_stride, expansion * x.shape[1]
            y, padding = padded_for(functional.relu6(_convolved(p, x, 1, wide)) if expansion > 1 else x, 3, stride)
            y = functional.conv2d(y, p.filters(3, 3, wide, 1, order=(2, 3, 0, 1)), None, stride, padding, groups=wide)
            y = _convolved(p, functional.relu6(_normalised(p, y)), 1, channels)
            x = x + y if block else y
    return p.dense(functional.relu6(_convolved(p, x, 1, 1280)).mean((2, 3)), CLASSES)


def bert(p: Parameters, words: Tensor, size: Size) -> Tensor:
    width = size.width

    def layer_norm(x: Tensor) -> Tensor:
        return functional.layer_norm(x, [width], p.filled(width, 1.0), p.filled(width, 0.0))

    x = layer_norm(functional.embedding(words, p.next(lambda: p.drawn(WORDS, width))).view(-1, width))
    for _ in range(size.layers):
        parts = [p.dense(x, width).view(*words.shape, -1, 64).transpose(1, 2) for _ in range(3)]
        attended = functional.scaled_dot_product_attention(*parts).transpose(1, 2).reshape(-1, width)
        x = layer_norm(x + p.dense(attended, width))
        x = layer_norm(x + p.dense(functional.gelu(p.dense(x, 4 * width), approximate="tanh"), width))
    return p.dense(x, WORDS)


def lstm(p: Parameters, words: Tensor, size: Size) -> Tensor:
    width = size.width

    def layers() -> torch.nn.Module:
        module = torch.nn.LSTM(width, width, size.layers, batch_first=True)
        for from_input, from_state, *biases in module.all_weights:
            i, j, f, o = p.drawn(2 * width, 4 * width).chunk(4, 1)
            from_input.data, from_state.data = (part.T.contiguous() for part in torch.cat([i, f, j, o], 1).chunk(2))
            for bias in biases:
                bias.data.zero_()
            biases[1].requires_grad_(False)  # TensorFlow's cell has one bias
        return module

    x = functional.embedding(words, p.next(lambda: p.drawn(LSTM_WORDS, width)))
    return p.dense(p.next(layers)(x)[0].reshape(-1, width), LSTM_WORDS)


NETWORKS = {network.__name__: network for network in (resnet50, mobilenet, bert, lstm)}
