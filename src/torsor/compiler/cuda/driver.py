"""NVIDIA's driver, through ctypes: a device, its memory, and launches on its default stream."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import os
import sys
import threading
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

import numpy as np

from torsor.core.errors import TorsorError

OLDEST_DRIVER = 11000  # as the driver counts: CUDA 11.0
OLDEST_ARCHITECTURE = (7, 5)  # the compute capability of Turing, which the PTX is written for

_OUT_OF_MEMORY, _NOT_INITIALISED, _NO_DEVICE, _TIMED_OUT = 2, 3, 100, 702
_TOO_OLD = (35, 222)  # an insufficient driver, and an unsupported version of PTX
_CAPABILITY = (75, 76)  # the attributes of a device that give its compute capability
_ORDINAL = 9  # the attribute of a pointer that gives its device
_MOST_POOLED = 1 << 28  # bytes that are kept for reuse, since allocating takes longer than a launch
_MOST_POOLED_BLOCKS = 64
_UNWANTED = byref(c_void_p())  # for a result that nobody reads
_USE_THE_CPU = 'or use device="cpu"'
_FORKED = (
    "the GPU cannot be used in a process that was forked after its parent had used it; start processes with "
    'multiprocessing.get_context("spawn")'
)


def load_library() -> Any:
    return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")


class Driver:
    def __init__(self) -> None:
        try:
            self._library = load_library()
        except OSError as error:
            raise TorsorError(f"NVIDIA's driver was not found ({error}); install it, {_USE_THE_CPU}") from None
        self.process, self.devices = os.getpid(), dict[int, Device]()
        if (version := self.number("cuDriverGetVersion")) < OLDEST_DRIVER:
            found, wanted = (f"CUDA {each // 1000}.{each % 1000 // 10}" for each in (version, OLDEST_DRIVER))
            raise TorsorError(f"NVIDIA's driver is for {found}, and {wanted} is needed; update it, {_USE_THE_CPU}")
        self.call("cuInit", 0)

    def library(self) -> Any:
        if os.getpid() != self.process:
            raise TorsorError(_FORKED)
        return self._library

    def status(self, name: str, *arguments: Any) -> int:
        return int(getattr(self.library(), name)(*arguments))

    def call(self, name: str, *arguments: Any) -> None:
        self.check(name, self.status(name, *arguments))

    def check(self, name: str, status: int) -> None:
        if status == _OUT_OF_MEMORY:
            raise TorsorError("the GPU has too little free memory; use fewer worlds or rows, or free some of it")
        if status == _NOT_INITIALISED:  # as where only another library had used it before the fork
            raise TorsorError(f"NVIDIA's driver cannot start. The usual cause is that {_FORKED}")
        if status == _NO_DEVICE:
            raise TorsorError(f"NVIDIA's driver finds no GPU; check CUDA_VISIBLE_DEVICES, {_USE_THE_CPU}")
        if status == _TIMED_OUT:
            raise TorsorError(
                "the system ended a long launch, as it does on a GPU that drives a display; start Python again, and "
                "take fewer steps in a call, or use fewer worlds"
            )
        if status in _TOO_OLD:
            raise TorsorError(f"NVIDIA's driver is too old for torsor's code; update it, {_USE_THE_CPU}")
        if status:
            self.status("cuGetErrorName", status, byref(text := ctypes.c_char_p()))
            raise TorsorError(
                f"NVIDIA's driver failed in {name}, with {(text.value or b'the error %d' % status).decode()}"
            )

    def number(self, name: str, *arguments: Any) -> int:
        """What a call writes to its first argument."""
        self.call(name, byref(result := c_int()), *arguments)
        return result.value


_driver: Driver | None = None
_lock = threading.Lock()


def driver() -> Driver:
    global _driver
    with _lock:
        _driver = _driver or Driver()
        return _driver


def device_number(number: int) -> Device:
    if number not in (devices := driver().devices):
        devices.setdefault(number, Device(driver(), number))
    return devices[number]


def device_holding(address: int, likely: Device | None) -> Device | None:
    """None for an address that is on no GPU. A context takes memory, so one is made only if the driver wants it."""
    question = "cuPointerGetAttribute", byref(number := c_int()), _ORDINAL, c_uint64(address)
    is_unknown = driver().status(*question) and (likely or device_number(0)).status(*question)
    return None if is_unknown else device_number(number.value)


class _Freed(NamedTuple):
    size: int
    address: int
    was_lent: bool  # to another library, whose streams may still be reading it


class Device:
    """It works in the primary context, whose memory PyTorch, JAX and CuPy share, and leaves theirs current."""

    def __init__(self, driver: Driver, number: int) -> None:
        self._driver, self.number, self.name = driver, number, f"cuda:{number}"
        if number >= (count := driver.number("cuDeviceGetCount")):
            raise TorsorError(f"there is no device {self.name}; NVIDIA's driver finds {count}, counted from 0")
        handle = driver.number("cuDeviceGet", number)
        capability = tuple(driver.number("cuDeviceGetAttribute", each, handle) for each in _CAPABILITY)
        if capability < OLDEST_ARCHITECTURE:
            found, wanted = ("{}.{}".format(*each) for each in (capability, OLDEST_ARCHITECTURE))
            raise TorsorError(f"{self.name} has the compute capability {found}, and {wanted} is needed")
        self._context = c_void_p()
        driver.call("cuDevicePrimaryCtxRetain", byref(self._context), handle)
        self.functions: dict[object, c_void_p] = {}  # that are loaded, by any key
        self.clear_flags: list[Any] = []  # arrays of one zero, for kernels to report in
        self._pool = collections.deque[_Freed]()  # any thread's garbage may add to it
        self._pool_lock = threading.Lock()

    def status(self, name: str, *arguments: Any) -> int:
        library = self._driver.library()
        if status := library.cuCtxPushCurrent_v2(self._context):
            return int(status)
        try:
            return int(getattr(library, name)(*arguments))
        finally:
            library.cuCtxPopCurrent_v2(_UNWANTED)

    def _call(self, name: str, *arguments: Any) -> None:
        if status := self.status(name, *arguments):
            self._driver.check(name, status)

    def synchronize(self) -> None:
        """Wait for the work on every stream, other libraries' too."""
        self._call("cuCtxSynchronize")

    def allocate(self, size: int) -> int:
        with self._pool_lock:
            if found := next((each for each in self._pool.copy() if each.size == size), None):
                self._pool.remove(found)
            self._free_pool(_MOST_POOLED)
        if found:
            if found.was_lent:
                self.synchronize()
            return found.address
        if self.status("cuMemAlloc_v2", byref(address := c_uint64()), c_size_t(size)):
            with self._pool_lock:
                self._free_pool(0)
            self._call("cuMemAlloc_v2", byref(address), c_size_t(size))
        return address.value

    def _free_pool(self, kept: int) -> None:
        excess = sum(each.size for each in self._pool.copy()) - kept
        while self._pool and (excess > 0 or len(self._pool) > _MOST_POOLED_BLOCKS):
            size, address, _ = self._pool.popleft()
            self._call("cuMemFree_v2", c_uint64(address))
            excess -= size

    def release(self, size: int, address: int, was_lent: bool) -> None:
        if size <= _MOST_POOLED // 4:
            self._pool.append(_Freed(size, address, was_lent))
        else:
            with contextlib.suppress(TorsorError):  # after a fork, it is not this process's to free
                self._call("cuMemFree_v2", c_uint64(address))

    def upload(self, address: int, array: np.ndarray[Any, Any]) -> None:
        if (array := np.ascontiguousarray(array)).nbytes:
            self._call("cuMemcpyHtoD_v2", c_uint64(address), c_void_p(array.ctypes.data), c_size_t(array.nbytes))

    def download(self, address: int, shape: tuple[int, ...], dtype: Any) -> np.ndarray[Any, Any]:
        """It waits for the launches before it."""
        if (array := np.empty(shape, dtype)).nbytes:
            self._call("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), c_uint64(address), c_size_t(array.nbytes))
        return array

    def load(self, ptx: bytes, name: str) -> c_void_p:
        """The driver compiles the PTX for its GPU, and keeps the result on disk."""
        self._call("cuModuleLoadData", byref(module := c_void_p()), ptx + b"\0")
        self._call("cuModuleGetFunction", byref(function := c_void_p()), module, name.encode())
        return function

    def launch(self, function: c_void_p, threads: int, block: int, words: tuple[int, ...]) -> None:
        """With arguments of 64 bits each. It returns before the threads have run."""
        if threads:
            pointers, _values = _arguments(words)
            self._call("cuLaunchKernel", function, -(-threads // block), 1, 1, block, 1, 1, 0, None, pointers, None)


@functools.lru_cache(maxsize=256)
def _arguments(words: tuple[int, ...]) -> tuple[Any, Any]:
    """A pointer to each word, and the words that they point to."""
    first = ctypes.addressof(values := (ctypes.c_int64 * len(words))(*words))
    return (c_void_p * len(words))(*range(first, first + 8 * len(words), 8)), values


class Allocation:
    """Memory of a device, for as long as this object lives."""

    def __init__(self, device: Device, size: int) -> None:
        self.device, self.size, self.is_lent = device, max(size, 8), False
        self.address = device.allocate(self.size)

    def __del__(self) -> None:
        if hasattr(self, "address"):
            self.device.release(self.size, self.address, self.is_lent)
