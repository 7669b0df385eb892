"""DLPack for bfloat16, which NumPy does not export."""

import ctypes
from typing import Any

import numpy as np

from ..graph.dtypes import Array

_BFLOAT = 4  # DLPack's code for it
_CODE_AT = ctypes.sizeof(ctypes.c_void_p) + 12  # in a DLTensor, after its data, its device and its rank
# Where the DLTensor starts, by the name of its capsule. The versioned one is after a version, two pointers and flags.
_TENSOR_AT = {b"dltensor": 0, b"dltensor_versioned": 16 + 2 * ctypes.sizeof(ctypes.c_void_p)}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_address_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def type_code(capsule: Any) -> ctypes.c_uint8:
    """The byte in a capsule that says what kind of number it holds."""
    name = _name_of(capsule)
    return ctypes.c_uint8.from_address(_address_of(capsule, name) + _TENSOR_AT[name] + _CODE_AT)


def bfloat16_capsule(array: Array, **options: Any) -> Any:
    capsule = array.view(np.uint16).__dlpack__(**options)
    type_code(capsule).value = _BFLOAT
    return capsule
