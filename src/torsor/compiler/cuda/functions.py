"""A `Kernel` on arrays that are on a GPU, with a thread for each row."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from ctypes import c_void_p
from typing import Any

import numpy as np

from torsor.compiler.batch import Batch
from torsor.compiler.cuda import arrays, code, elementwise
from torsor.compiler.cuda.arrays import DeviceArray
from torsor.compiler.cuda.driver import Device
from torsor.compiler.cuda.elementwise import Port
from torsor.compiler.kernel import Kernel
from torsor.compiler.llvm.batch import STATUS_LIMIT
from torsor.compiler.llvm.text import REALS
from torsor.core.arrays import Shape, as_real, broadcast_batches
from torsor.core.errors import TorsorError

_BLOCK = 64
_NO_FAILURE = np.iinfo(np.int64).max
_loaded: weakref.WeakKeyDictionary[Kernel, dict[tuple[Device, int], c_void_p]] = weakref.WeakKeyDictionary()


def image_of(kernel: Kernel, real_bytes: int) -> bytes:
    """After the function's own ports comes the address of the least `row * STATUS_LIMIT + status` that failed."""
    part, real = code.kernel_part(kernel, real_bytes, watchful=True), REALS[real_bytes].name
    ports, body = len(kernel.function.inputs) + len(kernel.function.outputs), part.symbol("body")
    lines = [
        f"%status = call {real} @{body}({', '.join(f'ptr %p{port}' for port in range(ports))})",
        f"%failed = fcmp une {real} %status, 0.0",
        "br i1 %failed, label %report, label %end",
        "report:",
        f"%is.check = fcmp ogt {real} %status, 0.0",
        f"%number = select i1 %is.check, {real} %status, {real} 0.0",
        f"%code = fptosi {real} %number to i64",
        f"%shifted = mul i64 %thread, {STATUS_LIMIT}",
        "%result = add i64 %shifted, %code",
        f"%before = atomicrmw min ptr %p{ports}, i64 %result monotonic",
    ]
    module = elementwise.module_for(ports + 1, lines)
    module.declare(real, body, ["ptr"] * ports)
    return code.joined([part], module)


def _function(kernel: Kernel, device: Device, real_bytes: int) -> c_void_p:
    if (device, real_bytes) not in (known := _loaded.setdefault(kernel, {})):
        image = image_of(kernel, real_bytes)
        known[device, real_bytes] = code.loaded(device, code.digest(image), lambda: image)
    return known[device, real_bytes]


def _inputs(kernel: Kernel, arguments: Sequence[object]) -> dict[str, DeviceArray]:
    """All on the device of the first that is on one, and of its type. Each item is contiguous."""
    items = kernel.function.inputs
    found = {name: arrays.on_device(name, each) for name, each in zip(items, arguments, strict=True)}
    leader, first = next((name, array) for name, array in found.items() if array is not None)
    if first.dtype.kind != "f":
        raise TorsorError(f"{leader} must hold float32 or float64 on the GPU, but it holds {first.dtype}")
    inputs = {}
    for (name, item), argument in zip(items.items(), arguments, strict=True):
        array = arrays.on_device(name, found[name], first._device)
        if array is None:
            array = arrays.uploaded(first._device, as_real(name, argument, item), first.dtype)
        if array.dtype != first.dtype:
            raise TorsorError(f"{name} holds {array.dtype}, and {leader} {first.dtype}; on the GPU they must be alike")
        as_real(name, np.broadcast_to(0, array.shape), item)
        inputs[name] = array if arrays.is_contiguous(array, len(array.shape) - len(item)) else arrays.copy_of(array)
    return inputs


def _checked_out(kernel: Kernel, out: object, batch: Shape, like: DeviceArray) -> list[DeviceArray]:
    outputs, checked = kernel.function.outputs, []
    given = out if len(outputs) > 1 else (out,)
    if not isinstance(given, tuple) or len(given) != len(outputs):
        raise TorsorError(f"out must be a tuple of {len(outputs)} arrays: {', '.join(outputs)}")
    for each, item in zip(given, outputs.values(), strict=True):
        array = arrays.on_device("out", each, like._device, written=True)
        if array is None or (array.shape, array.dtype) != (batch + item, like.dtype):
            raise TorsorError(f"out must be on {like.device}, hold {like.dtype} and have the shape {batch + item}")
        checked.append(array)
    return checked


def call(kernel: Kernel, arguments: Sequence[object], out: object) -> Any:
    """It computes in the type of the arrays that are on the GPU. Others are sent there."""
    function, inputs = kernel.function, _inputs(kernel, arguments)
    batch = broadcast_batches({n: a.shape[: len(a.shape) - len(function.inputs[n])] for n, a in inputs.items()})
    first = next(iter(inputs.values()))
    device, targets = first._device, [] if out is None else _checked_out(kernel, out, batch, first)
    rows = [arrays.broadcast(array, batch + function.inputs[name]) for name, array in inputs.items()]
    results = [arrays.empty(device, batch + item, first.dtype) for item in function.outputs.values()]
    if math.prod(batch):
        failure = arrays.uploaded(device, np.array(_NO_FAILURE))
        words = elementwise.words_for(batch, (*(each._port for each in rows + results), Port(failure._port.address)))
        device.launch(_function(kernel, device, first.dtype.itemsize), words[0], _BLOCK, words)
        if (failed := int(np.asarray(failure))) != _NO_FAILURE:
            raise _error(kernel, list(inputs.values()), *divmod(failed, STATUS_LIMIT))
    if out is None:
        return tuple(results) if len(results) > 1 else results[0]
    for target, result in zip(targets, results, strict=True):  # only now, since `out` may be one of the inputs
        arrays.assign(target, result)
    device.synchronize()
    return out


def _error(kernel: Kernel, inputs: list[DeviceArray], row: int, status: int) -> TorsorError:
    """In the words that the CPU has for it."""
    error = Batch(kernel.function, list(map(np.asarray, inputs)), None).error(row, kernel.failed_check(status))
    error.args = (error.args[0].replace("overflows float64", f"overflows {inputs[0].dtype}"),)
    return error
