"""The GPU queries of `tf.test`. An OpenCL GPU counts; it is not a CUDA one."""

import functools
import tempfile
from typing import Any

from ...namespaces import names_in, on_first_use
from ..inner.device_lib import list_local_devices

__getattr__ = on_first_use(
    __name__,
    **names_in("_src.tf1.test.case", "TestCase main"),
    **names_in("_src.tf1.test.gradients", "compute_gradient compute_gradient_error"),
)

__all__ = ["get_temp_dir", "gpu_device_name", "is_built_with_cuda", "is_built_with_rocm", "is_gpu_available"]


@functools.cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def get_temp_dir() -> str:
    """A folder for tests, which is removed when the process ends."""
    return _temporary_folder().name


def gpu_device_name() -> str:
    """The best GPU's name, or an empty one if there is no GPU."""
    return next((device.name for device in list_local_devices() if device.device_type == "GPU"), "")


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """Whether there is a GPU. None is a CUDA one, so none has a compute capability."""
    return not cuda_only and min_cuda_compute_capability is None and bool(gpu_device_name())


def is_built_with_cuda() -> bool:
    """Never: GPUs are reached through OpenCL."""
    return False


def is_built_with_rocm() -> bool:
    """Never, for the same reason."""
    return False
