"""LLVM itself: the host's CPU, IR to object code, and object code into this process."""

import contextlib
import ctypes
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

from torsor.compiler import python_api

# Held while compiling or loading. A fork waits for it, so that no child inherits LLVM in the middle of a call.
lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


class Target(NamedTuple):
    """Everything about a machine that determines its object code."""

    triple: str
    cpu: str
    features: str
    llvm_version: tuple[int, ...]

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def lanes(self) -> int:
        """Doubles in the widest vector register. SSE2 and NEON, which every 64-bit CPU has, hold two."""
        return 8 if self.has("avx512f") else 4 if self.has("avx") else 2

    @property
    def registers(self) -> int:
        """How many vectors it holds."""
        return 16 if self.triple.startswith("x86_64") and not self.has("avx512f") else 32

    @property
    def fuses(self) -> bool:
        """Whether a fused multiply-add is one instruction."""
        return self.has("fma") or not self.triple.startswith("x86_64")

    @property
    def is_gpu(self) -> bool:
        return self.triple.startswith("nvptx")

    @property
    def windows(self) -> bool:
        return "-windows" in self.triple


def function_attributes(target: Target) -> str:
    """The LLVM attributes of every function that torsor defines.

    A large stack frame must touch its pages in order, or it could step over the guard page. On Windows LLVM sees to
    that by calling the system's `__chkstk`, and would take "inline-asm" for the name of a function to call instead.
    """
    return "nounwind" if target.windows or target.is_gpu else 'nounwind "probe-stack"="inline-asm"'


@functools.cache
def _llvm() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    binding.initialize_native_asmparser()
    for name, function in (("torsor_allocate", "PyMem_RawCalloc"), ("torsor_free", "PyMem_RawFree")):
        binding.add_symbol(name, ctypes.cast(getattr(ctypes.pythonapi, function), ctypes.c_void_p).value)
    return binding


@functools.cache
def host() -> Target:
    with lock:
        llvm = _llvm()
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot tell on some systems; the CPU's name then implies them
            features = ""
        return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features, tuple(llvm.llvm_version_info))


def _has_small_model(target: Target) -> bool:
    """The small code model reaches constants with one instruction, where the large one takes two. It needs a loader
    that makes stubs for calls into distant libraries, which LLVM's does for x86-64 Linux, but not for macOS.
    """
    return target.triple.startswith("x86_64") and "-linux" in target.triple


def machine(target: Target) -> Any:
    """LLVM's code generator for a target, which need not be the host."""
    model = {"reloc": "pic", "codemodel": "small"} if _has_small_model(target) else {"codemodel": "large"}
    # LLVM's loader overflows on Windows' own object format, COFF, and takes ELF there too.
    kind = _llvm().Target.from_triple(target.triple + ("-elf" if target.windows else ""))
    return kind.create_target_machine(cpu=target.cpu, features=target.features, opt=2, jit=True, **model)


def object_code(ir: str, target: Target, *, optimise: bool = False) -> bytes:
    """A straight program is already simplified, and LLVM's IR passes would gain nothing. Procedures need them."""
    with lock:
        emitter = machine(target)
        if _has_small_model(target):  # the loader reserves no room for its stubs' table, but rounds this to a page
            ir += "\n@room_for_stubs = global i64 1"
        with parsed(ir, emitter, optimise=optimise) as module:
            return bytes(emitter.emit_object(module))


@contextlib.contextmanager
def parsed(ir: str, emitter: Any, *, optimise: bool) -> Iterator[Any]:
    """LLVM's module, ready for this code generator. The caller holds the lock."""
    with _llvm().create_context() as context, _llvm().parse_assembly(ir, context) as module:
        module.triple = emitter.triple
        module.data_layout = str(emitter.target_data)
        module.verify()
        if optimise:
            _optimise(module, emitter)
        yield module


def _optimise(module: Any, emitter: Any) -> None:
    """LLVM's own level 1. A shorter list would need NewGVN, which drops a store from an exchange of fields."""
    tuning = _llvm().create_pipeline_tuning_options(speed_level=1)
    tuning.slp_vectorization = tuning.loop_vectorization = tuning.loop_unrolling = False  # the loops are short
    builder = _llvm().create_pass_builder(emitter, tuning)
    builder.getModulePassManager().run(module, builder)


class Library:
    """Object code loaded into this process, for as long as this object lives."""

    def __init__(self, *objects: bytes) -> None:
        with lock:
            llvm = _llvm()
            self._objects = objects  # LLVM reads them in place
            # The small code model needs code and constants within 2 GB. Only llvmlite's memory manager sees to that.
            together = _has_small_model(host()) or None
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine(host()), use_lmm=together)
            for code in objects:
                self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()
            if table := self.address("python_api"):
                ctypes.c_void_p.from_address(table).value = python_api.table_address()

    def address(self, name: str) -> int:
        with lock:
            return int(self._engine.get_global_value_address(name))
