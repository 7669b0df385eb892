"""Convolution layers."""

from typing import Any

from ...graph.shapes import TensorShape
from ...graph.tensor import Tensor
from ...initializers import zeros_initializer
from ...ops.array.padding import pad
from ...ops.basic.shapes import expand_dims, reshape, shape, squeeze
from ...ops.basic.sources import convert_to_tensor
from ...ops.convolution.conv3d import conv3d_transpose
from ...ops.convolution.conv_variants import conv2d_transpose, convolution
from ...ops.convolution.depthwise import separable_conv2d
from ...ops.nn.relu import bias_add
from .arguments import PADDINGS, Window, as_activation, as_sizes, known_size
from .base import Layer


class _Convolution(Layer):
    _rank = 2
    _paddings: tuple[str, ...] = PADDINGS

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(trainable, name, activity_regularizer=activity_regularizer, **kwargs)
        self.filters, self.activation, self.use_bias = int(filters), as_activation(activation), use_bias
        self._window = Window(self._rank, kernel_size, strides, padding, data_format, self._paddings)
        self._dilations = as_sizes(dilation_rate, self._rank, "dilation_rate")
        self._kernel = self._weight_options("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self._bias = self._weight_options("bias", bias_initializer, bias_regularizer, bias_constraint)

    def build(self, input_shape: Any) -> None:
        self._window.check(TensorShape(input_shape), self.name)
        self._channels = known_size(TensorShape(input_shape), self._window.channel_axis, self.name)
        self._add_kernels(self._channels)
        self.bias = self.add_weight("bias", [self.filters], **self._bias) if self.use_bias else None
        self.built = True

    def call(self, inputs: Any) -> Tensor:
        channels = convert_to_tensor(inputs).shape[self._window.channel_axis].value
        if channels not in (None, self._channels):  # a multiple of them would pass for groups
            raise ValueError(
                f"the layer '{self.name}' was built for {self._channels} channels, but is given {channels}"
            )
        outputs = self._convolve(inputs, self._window)
        if self.bias is not None and self._window.channel_axis == 1:
            outputs += reshape(self.bias, [-1] + [1] * self._rank)
        elif self.bias is not None:
            outputs = bias_add(outputs, self.bias)
        return self.activation(outputs)

    def _add_kernels(self, channels: int) -> None:
        self.kernel = self.add_weight("kernel", [*self._window.size, channels, self.filters], **self._kernel)

    def _convolve(self, inputs: Tensor, window: Window) -> Tensor:
        return convolution(
            inputs, self.kernel, window.padding, window.strides, self._dilations, f"Conv{self._rank}D", window.layout
        )


class Conv1D(_Convolution):
    """`activation(convolution + bias)` of sequences [batch, width, channels]. `padding` is "valid" or "same".

    With "causal" padding, no output depends on a later input.
    """

    _rank, _paddings = 1, (*PADDINGS, "causal")

    def _convolve(self, inputs: Tensor, window: Window) -> Tensor:
        padding = window.padding
        if padding == "CAUSAL":
            widths = [[0, 0], [self._dilations[0] * (window.size[0] - 1), 0]]
            widths.insert(window.channel_axis, [0, 0])
            inputs, padding = pad(inputs, widths), "VALID"
        return convolution(inputs, self.kernel, padding, window.strides, self._dilations, "conv1d", window.layout)


class Conv2D(_Convolution):
    """`activation(convolution + bias)` of images [batch, rows, columns, channels]. `padding` is "valid" or "same"."""


class Conv3D(_Convolution):
    """`activation(convolution + bias)` of volumes [batch, depth, rows, columns, channels]."""

    _rank = 3


class Conv2DTranspose(_Convolution):
    """A transposed convolution, with a bias and an activation. With "same" padding it enlarges images by `strides`."""

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        activation: Any = None,
        use_bias: bool = True,
        kernel_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        kernel_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        kernel_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"activity_regularizer": activity_regularizer, "trainable": trainable, "name": name}
        super().__init__(filters, kernel_size, strides, padding, data_format, 1, activation, use_bias, **kwargs)
        self._kernel = self._weight_options("kernel", kernel_initializer, kernel_regularizer, kernel_constraint)
        self._bias = self._weight_options("bias", bias_initializer, bias_regularizer, bias_constraint)

    def _add_kernels(self, channels: int) -> None:
        self.kernel = self.add_weight("kernel", [*self._window.size, self.filters, channels], **self._kernel)

    def _convolve(self, inputs: Tensor, window: Window) -> Tensor:
        sizes: list[Any] = [shape(inputs)[axis] if n is None else n for axis, n in enumerate(inputs.shape.as_list())]
        del sizes[window.channel_axis]
        for axis, (size, stride) in enumerate(zip(window.size, window.strides), 1):
            sizes[axis] = sizes[axis] * stride + (max(size - stride, 0) if window.padding == "VALID" else 0)
        sizes.insert(window.channel_axis, self.filters)
        transposed = conv2d_transpose if self._rank == 2 else conv3d_transpose
        return transposed(inputs, self.kernel, sizes, window.strides, window.padding, window.layout)


class Conv3DTranspose(Conv2DTranspose):
    """A transposed convolution of volumes [batch, depth, rows, columns, channels]."""

    _rank = 3


class SeparableConv2D(_Convolution):
    """A convolution of each channel alone and then one that mixes the channels, with a bias and an activation."""

    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        dilation_rate: Any = 1,
        depth_multiplier: int = 1,
        activation: Any = None,
        use_bias: bool = True,
        depthwise_initializer: Any = None,
        pointwise_initializer: Any = None,
        bias_initializer: Any = zeros_initializer,
        depthwise_regularizer: Any = None,
        pointwise_regularizer: Any = None,
        bias_regularizer: Any = None,
        activity_regularizer: Any = None,
        depthwise_constraint: Any = None,
        pointwise_constraint: Any = None,
        bias_constraint: Any = None,
        trainable: bool = True,
        name: Any = None,
        **kwargs: Any,
    ) -> None:
        kwargs |= {"activity_regularizer": activity_regularizer, "trainable": trainable, "name": name}
        super().__init__(
            filters, kernel_size, strides, padding, data_format, dilation_rate, activation, use_bias, **kwargs
        )
        self.depth_multiplier = depth_multiplier
        self._depthwise = self._weight_options(
            "depthwise", depthwise_initializer, depthwise_regularizer, depthwise_constraint
        )
        self._pointwise = self._weight_options(
            "pointwise", pointwise_initializer, pointwise_regularizer, pointwise_constraint
        )
        self._bias = self._weight_options("bias", bias_initializer, bias_regularizer, bias_constraint)

    def _add_kernels(self, channels: int) -> None:
        depthwise = [*self._window.size, channels, self.depth_multiplier]
        pointwise = [*[1] * self._rank, channels * self.depth_multiplier, self.filters]
        self.depthwise_kernel = self.add_weight("depthwise_kernel", depthwise, **self._depthwise)
        self.pointwise_kernel = self.add_weight("pointwise_kernel", pointwise, **self._pointwise)

    def _convolve(self, inputs: Tensor, window: Window) -> Tensor:
        kernels = self.depthwise_kernel, self.pointwise_kernel
        return separable_conv2d(inputs, *kernels, window.strides, window.padding, self._dilations, None, window.layout)


class SeparableConv1D(SeparableConv2D):
    """A separable convolution of sequences [batch, width, channels]."""

    _rank = 1

    def _convolve(self, inputs: Tensor, window: Window) -> Tensor:
        axis, layout = (2, "NCHW") if window.channel_axis == 1 else (1, "NHWC")
        images, kernels = expand_dims(inputs, axis), (self.depthwise_kernel[None], self.pointwise_kernel[None])
        strides, rates = window.strides * 2, (1, *self._dilations)
        return squeeze(separable_conv2d(images, *kernels, strides, window.padding, rates, None, layout), [axis])
