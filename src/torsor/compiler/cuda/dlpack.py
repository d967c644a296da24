"""Lending a GPU's memory by DLPack, whose borrower says when it is done.

That may happen on any thread, even while Python exits. NumPy's capsules are made for it, so NumPy makes one as if the
memory were the host's, without reading it, and the device is then written into it.
"""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from torsor.compiler.cuda.elementwise import Port
from torsor.core.arrays import Shape

CUDA = 2  # DLPack's number for that kind of device
_DEVICE = 8  # the byte of a `DLManagedTensor` at which its kind of device and its number lie

_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def capsule(port: Port, shape: Shape, dtype: np.dtype[Any], device: int, owner: object) -> object:
    """It keeps the `owner` alive. It has no version, which every borrower accepts."""
    interface = {"version": 3, "shape": shape, "typestr": dtype.str, "strides": port.strides}
    holder = SimpleNamespace(__array_interface__=interface | {"data": (port.address, False)}, owner=owner)
    result = np.asarray(holder).__dlpack__()
    (ctypes.c_int32 * 2).from_address(_contents(result, b"dltensor") + _DEVICE)[:] = [CUDA, device]
    return result
