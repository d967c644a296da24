"""LLVM IR to PTX, the assembly language that NVIDIA's driver compiles, and several such texts into one."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from torsor.compiler import jit

_HEADING = re.compile(r"^\.(?:version|target|address_size) .*\n", re.MULTILINE)
_DECLARATION = re.compile(r"^\.extern (\.func[^;]*;)", re.MULTILINE)
_POINTER = re.compile(r"\bptr\b(?! %s\d)")  # but for a procedure's own variables, which become registers
_NO_UNROLLING = '.pragma "nounroll";\n'  # the loops are short, and unrolling them takes a third of the driver's time


@functools.cache
def target() -> jit.Target:
    """Code for Turing also loads on every later GPU."""
    return jit.Target("nvptx64-nvidia-cuda", "sm_75", "", jit.host().llvm_version)


@functools.cache
def _machine() -> Any:
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    return binding.Target.from_triple(target().triple).create_target_machine(cpu=target().cpu, opt=2)


def _in_global_memory(ir: str) -> str:
    """All that a pointer leads to is there. Otherwise each load and store would have to find that out."""
    return _POINTER.sub("ptr addrspace(1)", ir)


def translate(ir: str, *, optimise: bool) -> str:
    """LLVM names the rounding of every sum and product, so the driver fuses none, and the bits are the CPU's."""
    with jit.lock, jit.parsed(_in_global_memory(ir), _machine(), optimise=optimise) as module:
        return str(_machine().emit_assembly(module))


def join(texts: Sequence[str]) -> bytes:
    """Each may declare functions that another defines. No function is left visible, so unused ones cost nothing."""
    heading = max("".join(_HEADING.findall(text)) for text in texts)
    body = "".join(_HEADING.sub("", text) for text in texts)
    declarations = "".join(f"{each}\n" for each in dict.fromkeys(_DECLARATION.findall(body)))
    return (
        heading + _NO_UNROLLING + declarations + _DECLARATION.sub("", body).replace(".visible .func", ".func")
    ).encode()
