"""Other systems and CPUs: their LLVM targets, and whether object code could be loaded there."""

import struct
from typing import NamedTuple

import llvmlite.binding as llvm
import pytest

from torsor.compiler import jit


class Platform(NamedTuple):
    triple: str
    cpu: str
    features: str
    lanes: int


PLATFORMS = {
    "Linux on ARM": Platform("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", 2),
    "Linux with AVX2": Platform("x86_64-unknown-linux-gnu", "znver2", "+avx,+avx2,+fma", 4),
    "Linux with SSE2": Platform("x86_64-unknown-linux-gnu", "x86-64", "+sse2", 2),
    "macOS on ARM": Platform("arm64-apple-darwin23.0.0", "apple-m1", "+neon", 2),
    "macOS on Intel": Platform("x86_64-apple-darwin22.0.0", "skylake", "+avx,+avx2,+fma", 4),
    "Windows with AVX2": Platform("x86_64-pc-windows-msvc", "skylake", "+avx,+avx2,+fma", 4),
    "Windows with AVX-512": Platform("x86_64-pc-windows-msvc", "icelake-client", "+avx,+avx2,+fma,+avx512f", 8),
}

_C99 = {"sin", "cos", "atan2", "exp", "log", "sqrt", "floor", "rint", "fma", "memcpy", "memmove", "memset"}
_EVERYWHERE = _C99 | {"torsor_allocate", "torsor_free"}
_PROVIDED = {  # by the process that loads the code
    "Linux": _EVERYWHERE | {"sincos", "_GLOBAL_OFFSET_TABLE_"},
    "macOS": _EVERYWHERE | {"__sincos_stret", "bzero", "__bzero"},
    "Windows": _EVERYWHERE | {"__chkstk"},
}
_ELF_32_BIT_DISTANCES = {2, 4}  # R_X86_64_PC32 and R_X86_64_PLT32


def target_of(platform):
    triple, cpu, features, _ = PLATFORMS[platform]
    target = jit.host()._replace(triple=triple, cpu=cpu, features=features)
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        llvm.Target.from_triple(triple)
    except RuntimeError:
        pytest.skip(f"this build of LLVM cannot emit code for {triple}")
    return target


def loadable_symbols(code, platform):
    """The names that object code defines and those that it needs, once it is found fit for the platform's loader."""
    system = platform.split()[0]
    assert code[:4] == (b"\xcf\xfa\xed\xfe" if system == "macOS" else b"\x7fELF")  # on Windows too: COFF overflows
    symbols = dict(_mach_o_symbols(code) if system == "macOS" else _elf_symbols(code))
    needed = {name for name, is_defined in symbols.items() if name and not is_defined}
    assert needed <= _PROVIDED[system], f"{platform} lacks {needed - _PROVIDED[system]}"
    if system == "Windows":  # where sections and libraries may lie more than 2 GB apart
        assert not _elf_relocations(code, b".rela.ltext", b".rela.text") & _ELF_32_BIT_DISTANCES
    return symbols.keys() - needed, needed


def _name(strings, start):
    return strings[start : strings.index(b"\0", start)].decode()


def _elf_sections(code):
    return {section.name(): section.data() for section in llvm.ObjectFileRef.from_data(code).sections()}


def _elf_symbols(code):
    sections = _elf_sections(code)
    for name, section in struct.iter_unpack("<I2xH16x", sections[b".symtab"]):
        yield _name(sections[b".strtab"], name), section != 0


def _elf_relocations(code, *names):
    tables = b"".join(_elf_sections(code).get(name) or b"" for name in names)
    return {kind for (kind,) in struct.iter_unpack("<8xI12x", tables)}


def _mach_o_symbols(code):
    at = 32  # the first load command
    while (command := struct.unpack_from("<6I", code, at))[0] != 2:  # LC_SYMTAB
        at += command[1]
    _, _, table, count, strings, _ = command
    for name, section in struct.iter_unpack("<IxB10x", code[table : table + 16 * count]):
        yield _name(code, strings + name).removeprefix("_"), section != 0
