"""Arrays in a GPU's memory. Libraries exchange them without a copy, by `__cuda_array_interface__` or DLPack."""

from __future__ import annotations

import functools
import importlib
import math
from typing import Any

import numpy as np

from torsor.compiler.cuda import dlpack, elementwise
from torsor.compiler.cuda.driver import Allocation, Device, device_holding, device_number
from torsor.compiler.cuda.elementwise import Port
from torsor.compiler.memory import narrowed
from torsor.core.arrays import Shape
from torsor.core.errors import TorsorError

_LEGACY_STREAM = 1  # as the interface names the default stream
_JAX_ALIGNMENT = 64  # bytes


class DeviceArray:
    """An array on a GPU. `torch.as_tensor`, `cupy.asarray` and `jax.numpy.asarray` take it without a copy.

    `numpy.asarray` copies it to the host. Slices of it are views; for anything else, give it to one of those.
    """

    def __init__(self, device: Device, port: Port, shape: Shape, dtype: Any, owner: object) -> None:
        """The `owner` keeps the memory alive."""
        self._device, self._port, self._owner = device, port, owner
        self.shape, self.dtype = shape, np.dtype(dtype)

    @property
    def device(self) -> str:
        return self._device.name

    def _lend(self) -> None:
        if isinstance(self._owner, Allocation):
            self._owner.is_lent = True
        self._device.synchronize()  # some libraries pay no heed to the stream

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self._lend()
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (self._port.address if math.prod(self.shape) else 0, False),
            "strides": None if is_contiguous(self) else self._port.strides,
            "stream": _LEGACY_STREAM,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA, self._device.number

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the array is on {self.device}; numpy.asarray brings it to the host")
        is_reversed = min(self._port.strides, default=0) < 0  # which would end a process that gave it to PyTorch
        if is_reversed and copy is False:
            raise BufferError("a reversed slice can only be given as a copy")
        array = copy_of(self) if copy or is_reversed else self
        array._lend()
        return dlpack.capsule(array._port, array.shape, array.dtype, array._device.number, array._owner)

    def __jax_array__(self) -> Any:
        """JAX prefers this to `__cuda_array_interface__`, through which it would not keep the memory alive."""
        is_usable = is_contiguous(self) and self._port.address % _JAX_ALIGNMENT == 0
        return importlib.import_module("jax.dlpack").from_dlpack(self if is_usable else copy_of(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError(f"an array on {self.device} cannot become a NumPy array without a copy")
        packed = self if is_contiguous(self) else copy_of(self)
        return np.asarray(self._device.download(packed._port.address, self.shape, self.dtype), dtype)

    def __len__(self) -> int:
        return len(_outline(self))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    def __getitem__(self, index: Any) -> DeviceArray:
        parts = index if isinstance(index, tuple) else (index,)
        if not all(_is_basic(each) for each in parts):
            raise TorsorError("an array on a GPU takes only numbers and slices as indices; give it to PyTorch or NumPy")
        outline = _outline(self)
        return _like(self, outline, outline[parts if any(each is ... for each in parts) else (*parts, ...)])

    def __repr__(self) -> str:
        return f"<DeviceArray on {self.device}: {self.dtype} of the shape {self.shape}>"

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("an array on a GPU cannot be pickled or copied; take numpy.asarray of it")


def _is_basic(index: object) -> bool:
    """Whether NumPy takes it for a view."""
    return index is None or index is ... or (isinstance(index, int | np.integer | slice) and type(index) is not bool)


def _outline(array: DeviceArray) -> np.ndarray[Any, Any]:
    """Of the same shape and strides, for NumPy to work out views with. Its entries must never be read."""
    return np.lib.stride_tricks.as_strided(np.empty(1, array.dtype), array.shape, array._port.strides, writeable=False)


def _like(array: DeviceArray, outline: np.ndarray[Any, Any], view: np.ndarray[Any, Any]) -> DeviceArray:
    port = Port(array._port.address + view.ctypes.data - outline.ctypes.data, view.strides)
    return DeviceArray(array._device, port, view.shape, array.dtype, array._owner)


def broadcast(array: DeviceArray, shape: Shape) -> DeviceArray:
    """To a shape that the caller has checked."""
    if shape == array.shape:
        return array
    strides = [0 if length == 1 else stride for length, stride in zip(array.shape, array._port.strides, strict=True)]
    port = Port(array._port.address, (*[0] * (len(shape) - len(strides)), *strides))
    return DeviceArray(array._device, port, shape, array.dtype, array._owner)


def rows_of(array: DeviceArray) -> list[DeviceArray]:
    """A view for each index of its first axis."""
    (first, (apart, *strides)), shape = array._port, array.shape[1:]
    ports = (Port(first + index * apart, tuple(strides)) for index in range(array.shape[0]))
    return [DeviceArray(array._device, port, shape, array.dtype, array._owner) for port in ports]


def swapped(array: DeviceArray) -> DeviceArray:
    """With its first two axes exchanged."""
    return _like(array, outline := _outline(array), outline.swapaxes(0, 1))


def with_item(array: DeviceArray, item: Shape) -> DeviceArray:
    """With its last axis, which is contiguous, in this shape."""
    port = Port(array._port.address, array._port.strides[:-1] + packed_strides(item, array.dtype.itemsize))
    return DeviceArray(array._device, port, array.shape[:-1] + item, array.dtype, array._owner)


@functools.lru_cache(maxsize=256)
def packed_strides(shape: Shape, size: int) -> tuple[int, ...]:
    return tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def is_contiguous(array: DeviceArray, first_axis: int = 0) -> bool:
    """From this axis on."""
    shape, strides = array.shape[first_axis:], array._port.strides[first_axis:]
    wanted = packed_strides(shape, array.dtype.itemsize)
    return 0 in shape or all(length == 1 or a == b for length, a, b in zip(shape, strides, wanted, strict=True))


def empty(device: Device, shape: Shape, dtype: Any) -> DeviceArray:
    size = np.dtype(dtype).itemsize
    memory = Allocation(device, size * math.prod(shape))
    return DeviceArray(device, Port(memory.address, packed_strides(shape, size)), shape, dtype, memory)


def uploaded(device: Device, array: np.ndarray[Any, Any], dtype: np.dtype[Any] | None = None) -> DeviceArray:
    """What is only broadcast is sent once."""
    compact = array[(*(slice(1 if stride == 0 else None) for stride in array.strides), ...)]
    compact = compact if dtype is None or dtype == array.dtype else narrowed(compact.astype(float, copy=False), dtype)
    result = empty(device, compact.shape, compact.dtype)
    device.upload(result._port.address, compact)
    return result if compact.shape == array.shape else broadcast(result, array.shape)


def apply(lines: tuple[str, ...], target: DeviceArray, *others: DeviceArray | int) -> DeviceArray:
    """One of the kernels of `elementwise`, on arrays of the same shape and on numbers. Gives the first."""
    ports = (each._port if isinstance(each, DeviceArray) else Port(each) for each in others)
    elementwise.run(target._device, lines, target.shape, target._port, *ports)
    return target


def assign(target: DeviceArray, source: DeviceArray) -> DeviceArray:
    return apply(elementwise.COPY[target.dtype.itemsize], target, broadcast(source, target.shape))


def assign_rows(target: DeviceArray, source: DeviceArray, mask: DeviceArray) -> None:
    """Only those of the mask."""
    apply(elementwise.COPY_IF[target.dtype.itemsize], target, broadcast(source, target.shape), by_row(mask, target))


def by_row(mask: DeviceArray, like: DeviceArray) -> DeviceArray:
    """Its entry for each row, repeated along the other axes."""
    port = Port(mask._port.address, mask._port.strides + (0,) * (len(like.shape) - 1))
    return DeviceArray(mask._device, port, like.shape, mask.dtype, mask._owner)


def copy_of(array: DeviceArray) -> DeviceArray:
    return assign(empty(array._device, array.shape, array.dtype), array)


def widened(array: DeviceArray) -> DeviceArray:
    is_wide = array.dtype == np.float64
    return array if is_wide else apply(elementwise.WIDEN, empty(array._device, array.shape, np.float64), array)


def product(a: DeviceArray, b: DeviceArray) -> DeviceArray:
    """Of matrices with the same batch axes."""
    result = empty(a._device, (*a.shape[:-1], b.shape[-1]), a.dtype)
    if not math.prod(result.shape):
        return result
    rows, columns = broadcast(a[..., :1], result.shape), broadcast(b[..., :1, :], result.shape)
    strides = a._port.strides[-1], b._port.strides[-2]
    return apply(elementwise.DOT[a.dtype.itemsize], result, rows, columns, *strides, a.shape[-1])


def is_finite(array: DeviceArray) -> bool:
    try:
        flag = array._device.clear_flags.pop()
    except IndexError:
        flag = uploaded(array._device, np.zeros(1, np.int64))
    apply(elementwise.FIND_NOT_FINITE[array.dtype.itemsize], array, flag._port.address)
    if array._device.download(flag._port.address, (), np.int64):
        return False
    array._device.clear_flags.append(flag)
    return True


def on_device(name: str, value: Any, device: Device | None = None, *, written: bool = False) -> DeviceArray | None:
    """A view of any library's array on a GPU, which must be this one if it is given. None for anything else."""
    if isinstance(value, DeviceArray):
        if isinstance(value._owner, Allocation) and value._owner.is_lent:  # its borrower may be writing to it
            value._device.synchronize()
    else:
        try:
            interface = value.__cuda_array_interface__
        except AttributeError:
            return None
        except (RuntimeError, TypeError, KeyError) as error:  # a tensor that requires a gradient, or of bfloat16
            raise TorsorError(f"{name} cannot be read on the GPU: {error}") from None
        value = _from_interface(name, value, interface, device, written)
    if device is not None and value._device is not device:
        raise TorsorError(f"{name} is on {value.device}, but must be on {device.name}")
    array: DeviceArray = value
    return array


def _from_interface(name: str, owner: Any, interface: Any, device: Device | None, written: bool) -> DeviceArray:
    shape, dtype = tuple(map(int, interface["shape"])), np.dtype(interface["typestr"])
    address, is_read_only = interface["data"]
    strides = tuple(map(int, interface.get("strides") or packed_strides(shape, dtype.itemsize)))
    if dtype.kind not in "fiub" or dtype.itemsize not in (1, 4, 8) or not dtype.isnative:
        raise TorsorError(f"{name} must hold float32 or float64 on the GPU, or bools for a mask, but it holds {dtype}")
    if interface.get("mask") is not None or any(each % dtype.itemsize for each in (address, *strides)):
        raise TorsorError(f"{name} is masked or misaligned on the GPU; make a plain copy of it")
    if written and is_read_only:
        raise TorsorError(f"{name} is read-only")
    if (holder := device_holding(address, device) if math.prod(shape) else device or device_number(0)) is None:
        raise TorsorError(f"{name} claims to be on a GPU, but NVIDIA's driver does not know its address")
    if hasattr(owner, "block_until_ready"):  # JAX may not even have queued the work yet
        owner.block_until_ready()
    holder.synchronize()  # PyTorch and JAX do not say which stream is still writing it
    return DeviceArray(holder, Port(address, strides), shape, dtype, owner)
