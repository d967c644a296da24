"""A stand-in for NVIDIA's driver, which runs the device's own code on the CPU and checks every call.

The code is the LLVM IR that would become PTX. It is compiled for the host instead, and a launch runs its threads one
after another, last first. Memory comes filled with NaN and fenced, and no address of the host may be sent to it.
"""

import bisect
import ctypes
import functools
import json
import re
from ctypes import c_int, c_size_t, c_uint64, c_void_p

import numpy as np

from torsor.compiler import cache, jit
from torsor.compiler.cuda import driver, ptx

FENCE = 256  # bytes on each side of an allocation, which is also its alignment
_INVALID_VALUE, _OUT_OF_MEMORY, _NO_DEVICE = 1, 2, 100
_REGISTERS = ("tid", "ntid", "ctaid")


@functools.cache
def real_gpu() -> bool:
    try:
        library, count = driver.load_library(), c_int()
        return not (library.cuInit(0) or library.cuDeviceGetCount(ctypes.byref(count))) and count.value > 0
    except OSError:
        return False


def install(monkeypatch, stand_in):
    """Until the patch is undone, torsor takes this for the driver, and gives it object code for PTX."""
    host_target = ptx.target()._replace(cpu=f"the host, {jit.host()}")
    monkeypatch.setattr(driver, "load_library", lambda: stand_in)
    monkeypatch.setattr(driver, "_driver", None)
    monkeypatch.setattr(ptx, "target", lambda: host_target)
    monkeypatch.setattr(ptx, "translate", _for_the_host)
    monkeypatch.setattr(ptx, "join", lambda texts: json.dumps(list(texts)).encode())
    return stand_in


def _for_the_host(ir, *, optimise):
    """The name of the object code in the cache. A kernel gains `grid(blocks, threads a block, arguments)`."""
    if kernel := re.search(r"define ptx_kernel void @launch\((.*?)\)", ir):
        kinds = [parameter.split()[0] for parameter in kernel[1].split(", ")]
        ir = re.sub(r"declare i32 @llvm\.nvvm.*", "", ir).replace("define ptx_kernel", "define internal")
        ir = re.sub(r"call i32 @llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x\(\)", r"add i32 %\1.given, 0", ir)
        ir = ir.replace("@launch(", f"@launch({''.join(f'i32 %{name}.given, ' for name in _REGISTERS)}")
        ir += f"""
            @arguments = constant i64 {len(kinds)}
            define void @grid(i32 %blocks, i32 %size, ptr %words) {{
            entry:
              {" ".join(f"%at{k} = getelementptr i64, ptr %words, i64 {k}  %w{k} = load {kind}, ptr %at{k}" for k, kind in enumerate(kinds))}
              %all = mul i32 %blocks, %size
              br label %again
            again:
              %left = phi i32 [%all, %entry], [%thread, %again]
              %thread = sub i32 %left, 1  %tid = urem i32 %thread, %size  %block = udiv i32 %thread, %size
              call void @launch(i32 %tid, i32 %size, i32 %block, {", ".join(f"{kind} %w{k}" for k, kind in enumerate(kinds))})
              %more = icmp ne i32 %thread, 0
              br i1 %more, label %again, label %done
            done:
              ret void
            }}"""  # noqa: E501
    declared = set(re.findall(r"declare [^@]*@([\w.]+)", ir))
    assert all(re.match(r"llvm\.|t[0-9a-f]{10}_", name) for name in declared), f"a GPU has none of {declared}"
    name = cache.plain_key(ir, optimise, jit.host())
    if cache.read(name) is None:
        ir = ir.replace(" nounwind {", f" {jit.function_attributes(jit.host())} {{")
        cache.write(name, jit.object_code(ir, jit.host(), optimise=optimise))
    return name


def _exactly(value, kind):
    """ctypes would cut a plain integer to 32 bits."""
    assert type(value) is kind, f"{value!r} is passed where the driver takes a {kind.__name__}"
    return value.value or 0


def _write(reference, kind, value):
    assert type(reference._obj) is kind
    reference._obj.value = value
    return 0


class StandIn:
    """`launches` has the threads of each launch, and `moved` counts the bytes between the host and the device."""

    def __init__(self, *, devices=2, version=12040, capability=(8, 6), memory=1 << 31):
        self.devices, self.version, self.capability, self.memory = devices, version, capability, memory
        self.launches, self.moved, self.before_launch = [], 0, lambda: None
        self._is_initialised, self._contexts, self._modules = False, [], []
        self._starts, self._allocations = [], {}  # by their first address: the device, the size and the fenced memory

    def __getattr__(self, name):
        raise AssertionError(f"the stand-in has no {name}")

    @property
    def in_use(self):
        return sum(size for _, size, _ in self._allocations.values())

    @property
    def _current(self):
        assert self._contexts, "no context is current"
        return self._contexts[-1] - 1

    def _holder(self, address, size=1):
        start = self._starts[max(bisect.bisect_right(self._starts, address) - 1, 0)] if self._starts else 0
        device, length, _ = self._allocations.get(start, (None, 0, None))
        return device if start <= address and address + size <= start + length else None

    def check_fences(self, starts=None):
        for start in starts or self._starts:
            _, size, _ = self._allocations[start]
            fences = ctypes.string_at(start - FENCE, FENCE) + ctypes.string_at(start + size, FENCE)
            assert fences == b"\xff" * (2 * FENCE), "a thread wrote outside its memory"

    def cuDriverGetVersion(self, version):
        return _write(version, c_int, self.version)

    def cuInit(self, flags):
        assert flags == 0
        self._is_initialised = self.devices > 0
        return 0 if self.devices else _NO_DEVICE

    def cuGetErrorName(self, status, text):
        return _write(text, ctypes.c_char_p, b"CUDA_ERROR_%d" % status)

    def cuDeviceGetCount(self, count):
        assert self._is_initialised
        return _write(count, c_int, self.devices)

    def cuDeviceGet(self, handle, number):
        assert 0 <= number < self.devices
        return _write(handle, c_int, number)

    def cuDeviceGetAttribute(self, value, attribute, handle):
        return _write(value, c_int, self.capability[(75, 76).index(attribute)])

    def cuDevicePrimaryCtxRetain(self, context, handle):
        return _write(context, c_void_p, handle + 1)

    def cuCtxPushCurrent_v2(self, context):
        self._contexts.append(_exactly(context, c_void_p))
        return 0

    def cuCtxPopCurrent_v2(self, context):
        return _write(context, c_void_p, self._contexts.pop())

    def cuCtxSynchronize(self):
        assert self._current is not None
        return 0

    def cuPointerGetAttribute(self, value, attribute, address):
        assert attribute == 9
        device = self._holder(_exactly(address, c_uint64))
        return _INVALID_VALUE if device is None else _write(value, c_int, device)

    def cuMemAlloc_v2(self, address, size):
        size = _exactly(size, c_size_t)
        assert size > 0
        if self.in_use + size > self.memory:
            return _OUT_OF_MEMORY
        memory = np.full(size + 3 * FENCE, 255, np.uint8)
        start = memory.ctypes.data + FENCE + -memory.ctypes.data % FENCE
        self._allocations[start] = self._current, size, memory
        bisect.insort(self._starts, start)
        return _write(address, c_uint64, start)

    def cuMemFree_v2(self, address):
        self.check_fences([start := _exactly(address, c_uint64)])
        self._starts.remove(start)
        device, _, memory = self._allocations.pop(start)
        assert device == self._current
        memory[...] = 255
        return 0

    def cuMemcpyHtoD_v2(self, target, source, size):
        target, source, size = _exactly(target, c_uint64), _exactly(source, c_void_p), _exactly(size, c_size_t)
        assert self._holder(target, size) == self._current, "a copy to memory that this device does not have"
        words = np.frombuffer(ctypes.string_at(source, size - size % 8), np.int64)
        self._refuse_host_addresses(np.unique(words[(words >= 1 << 44) & (words < 1 << 47)]).tolist())
        ctypes.memmove(target, source, size)
        self.moved += size
        return 0

    def _refuse_host_addresses(self, words):
        for word in words:
            assert not 1 << 44 <= word < 1 << 47 or self._holder(word, 0) == self._current, f"{word:#x} is not here"

    def cuMemcpyDtoH_v2(self, target, source, size):
        target, source, size = _exactly(target, c_void_p), _exactly(source, c_uint64), _exactly(size, c_size_t)
        assert self._holder(source, size) == self._current, "a copy from memory that this device does not have"
        ctypes.memmove(target, source, size)
        self.moved += size
        return 0

    def cuModuleLoadData(self, module, image):
        assert image.endswith(b"\0")
        self._modules.append((self._current, jit.Library(*map(cache.read, json.loads(image[:-1])))))
        return _write(module, c_void_p, len(self._modules))

    def cuModuleGetFunction(self, function, module, name):
        assert name == b"launch"
        return _write(function, c_void_p, _exactly(module, c_void_p))

    def cuLaunchKernel(self, function, blocks, y, z, size, block_y, block_z, shared, stream, arguments, extra):
        device, library = self._modules[_exactly(function, c_void_p) - 1]
        assert (device, y, z, block_y, block_z, shared, stream, extra) == (self._current, 1, 1, 1, 1, 0, None, None)
        assert 0 < blocks < 1 << 31
        assert 0 < size <= 256, "a larger block could not have 255 registers a thread"
        assert len(arguments) == ctypes.c_int64.from_address(library.address("arguments")).value
        words = np.array([ctypes.c_int64.from_address(each).value for each in arguments])
        self._refuse_host_addresses(words.tolist())
        self.before_launch()
        self.launches.append(int(words[0]))
        ctypes.CFUNCTYPE(None, c_int, c_int, c_void_p)(library.address("grid"))(blocks, size, words.ctypes.data)
        return 0


class Foreign:
    """Another library's array on a GPU, as PyTorch and JAX offer theirs: by version 2 of the interface."""

    def __init__(self, values, device=0, **changes):
        from torsor.compiler.cuda import arrays

        self.array = arrays.uploaded(driver.device_number(device), np.ascontiguousarray(values))
        interface = self.array.__cuda_array_interface__
        self.__cuda_array_interface__ = {key: interface[key] for key in ("shape", "typestr", "data", "strides")}
        self.__cuda_array_interface__ |= {"version": 2} | changes

    def __array__(self, dtype=None, copy=None):
        raise TypeError("can't convert a tensor on cuda:0 to NumPy")
