"""Evaluators with planted faults. Given to pytest with `-p`, this registers them."""

import numpy as np

from tensor_stream import backend
from tensor_stream._src.plugins.registry import installed
from ts_reference.kernels import KERNELS


class Planted(backend.Evaluator):
    api_version = 1

    def __init__(self, name, kernels, shares_memory=False):
        self.name, self.kernels, self.copy = name, kernels, None if shares_memory else True

    def devices(self):
        dtypes = backend.dtypes.ALL - {backend.dtypes.string}
        both = [dtypes, dtypes - {backend.dtypes.float64}]
        return [backend.Device(self, number, "cpu", "planted", 0.5 - number / 4, both[number]) for number in (0, 1)]

    def to_device(self, array, device):
        return array.copy()

    def to_host(self, array, device):
        return np.array(array, order="C", copy=self.copy)

    @backend.hookimpl
    def ts_evaluators(self):
        return [self]

    @backend.hookimpl
    def ts_kernels(self):
        quiet = np.errstate(all="ignore")
        return [backend.Kernel(self.name, op_type, quiet(function)) for op_type, function in self.kernels.items()]


def put_in_place(x, indices, rows):
    x[indices[indices >= 0]] = rows[indices >= 0]
    return x


def forget_late_terms(a, b, **attrs):
    """Only in products larger than any conformance case."""
    return RIGHT["MatMul"](a * (np.arange(a.shape[-1]) < 511) if a.shape == (512, 512) else a, b, **attrs)


def refuse(x):
    raise RuntimeError("out of order")


RIGHT = {op_type: function for op_type, function in KERNELS.items() if op_type not in ("FinalPut", "Callback")}
WRONG = {
    "Round": lambda x: np.floor(x + 0.5),
    "Log1p": lambda x: np.log(1 + x),
    "Minimum": np.fmin,
    "Atan": lambda x: np.arctan(x.astype("float32")).astype(x.dtype),
    "Acos": refuse,
    "FloorDiv": lambda x, y: (x - np.fmod(x, y)) // y,
    "Put": put_in_place,
    "RandomBits": lambda draw, size, key: RIGHT["RandomBits"](draw % 2**32, size, key),
    "Iota": lambda size, dtype: np.arange(size),
    "Conv2DBackpropFilter": lambda *inputs, **attrs: RIGHT["Conv2DBackpropFilter"](*inputs, **attrs)[::-1],
}

for evaluator in [
    Planted("wrong", RIGHT | WRONG),
    Planted("wrong_at_length", RIGHT | {"MatMul": forget_late_terms}),
    Planted("leaky", RIGHT, shares_memory=True),
    Planted("partial", {op_type: function for op_type, function in RIGHT.items() if op_type != "Exp"}),
    Planted("empty", {}),
]:
    installed().register(evaluator, evaluator.name)
