"""A second stand-in for NVIDIA's driver, which runs the PTX itself, instruction by instruction, as C.

It is slower to build than the first, and sees what that cannot: faults in the translation to PTX or in its joining, an
access that is not aligned to its size, on which a GPU stops, and a write to what all threads share. The meaning of each
instruction is from NVIDIA's "Parallel Thread Execution ISA".
"""

import ctypes
import re
import subprocess
from ctypes import c_void_p
from types import SimpleNamespace

from tests.support import cuda
from torsor.compiler.cuda import blocks, driver

_PRELUDE = """
#include <math.h>
#include <stdint.h>
typedef union { uint64_t u64, b64; int64_t s64; double f64; uint32_t u32, b32; int32_t s32; float f32;
                uint16_t u16, b16; int16_t s16; uint8_t u8, b8, pred; int8_t s8; } R;
uint64_t misaligned, raced, shared_start, shared_size;
static R tid, ntid, ctaid;
static void *at(uint64_t address, int size, int writes) {
    misaligned += address % size != 0;
    raced += writes && address - shared_start < shared_size;
    return (void *)address;
}
"""
_C_TYPES = {"f32": "float", "f64": "double", "pred": "uint8_t"}
_C_TYPES |= {f"{kind}{bits}": f"{'u' * (kind != 's')}int{bits}_t" for kind in "sub" for bits in (8, 16, 32, 64)}
_FORMULAS = {
    "mov": "{0}", "add": "{0} + {1}", "sub": "{0} - {1}", "mul": "{0} * {1}", "mad": "{0} * {1} + {2}",
    "div": "{0} / {1}", "rem": "{0} % {1}", "neg": "-{0}", "rcp": "1 / {0}", "and": "{0} & {1}", "or": "{0} | {1}",
    "xor": "{0} ^ {1}", "fma": "fma{f}({0}, {1}, {2})", "sqrt": "sqrt{f}({0})", "copysign": "copysign{f}({1}, {0})",
    "abs": "{0} <= 0 ? 0 - {0} : {0}", "cvta": "{0}",
    "min": "{1} != {1} || {0} < {1} || ({0} == {1} && signbit((double){0})) ? {0} : {1}",
    "max": "{1} != {1} || {0} > {1} || ({0} == {1} && signbit((double){1})) ? {0} : {1}",
}  # fmt: skip
_ORDERS = {"eq": "{0} == {1}", "ne": "{0} < {1} || {0} > {1}", "lt": "{0} < {1}", "le": "{0} <= {1}"}
_ORDERS |= {"gt": "{0} > {1}", "ge": "{0} >= {1}", "nan": "{0} != {0} || {1} != {1}", "num": "{0} == {0} && {1} == {1}"}
_ORDERS |= {f"{name}u": f"{_ORDERS['nan']} || {test}" for name, test in _ORDERS.items()}
_ROUNDINGS = {"rni": "rint", "rmi": "floor", "rpi": "ceil", "rzi": "trunc"}


def _value(operand, kind):
    if operand.startswith("%"):
        return f"{operand[1:].removesuffix('.x')}.{kind}"
    bits = f"0x{operand[2:]}" if operand.startswith(("0f", "0d")) else operand
    return f"((R){{.u64 = {bits}ull}}).{kind}"


def _access(operation, marks, kind, operands):
    """A load or a store, of one number or of a vector."""
    place, registers = (operands[-1], operands[:-1]) if operation == "ld" else (operands[0], operands[1:])
    base, _, offset = place.strip("[]").partition("+")
    size = len(registers) * int(kind[1:]) // 8
    if marks[0] == "param":
        address = f"{base} + {offset or 0}"
    else:
        assert marks[0] == "global", "a generic or a local address"
        address = f"at({_value(base, 'u64')} + {offset or 0}, {size}, {int(operation == 'st')})"
    whole = kind if kind[0] == "f" else "s64"  # a narrow integer is extended to its register
    moves = [
        f"{_value(each, whole)} = cell[{k}];" if operation == "ld" else f"cell[{k}] = {_value(each, kind)};"
        for k, each in enumerate(registers)
        if each != "_"
    ]
    return f"{{ {_C_TYPES[kind]} *cell = (void *)({address}); {' '.join(moves)} }}"


def _arithmetic(operation, marks, kind, operands):
    """The type of the result, and its formula."""
    x, width = [_value(each, kind) for each in operands], 1 if kind == "pred" else int(kind[1:])
    if operation == "setp":
        return "pred", _ORDERS[marks[0]].format(*x)
    if operation == "selp":
        return kind, f"{_value(operands[2], 'pred')} ? {x[0]} : {x[1]}"
    if operation == "not":
        return kind, f"{'!' if kind == 'pred' else '~'}{x[0]}"
    if operation in ("shl", "shr"):
        count, beyond = _value(operands[1], "u32"), f"-({x[0]} < 0)" if kind[0] == "s" else 0
        return kind, f"{count} < {width} ? {x[0]} {'<<' if operation == 'shl' else '>>'} {count} : {beyond}"
    if operation == "bfe" and kind[0] == "u":
        return kind, f"{x[0]} >> {operands[1]} & ((1ull << {operands[2]}) - 1)"
    if operation == "cvt":
        target, value = marks[-1], f"{_ROUNDINGS.get(marks[0], '')}({x[0]})"
        return (target if target[0] == "f" else "s64"), f"({_C_TYPES[target]}){value}"
    if marks == ["wide"]:
        wide = f"{kind[0]}{2 * width}"
        return wide, f"({_C_TYPES[wide]}){x[0]} * {x[1]}" + (f" + {_value(operands[2], wide)}" if x[2:] else "")
    if marks == ["hi"]:
        return kind, f"({'unsigned' * (kind[0] == 'u')} __int128){x[0]} * {x[1]} >> {width}"
    assert set(marks) <= {"rn", "lo", "to", "global"}, (operation, marks)
    formula = _FORMULAS[operation].format(*x, f="f" * (kind == "f32"))
    return kind, f"({formula}) & 1" if kind == "pred" else formula


def _statement(text):
    if guarded := re.fullmatch(r"@(!?)(%\w+) (.*)", text):
        return f"if ({guarded[1]}{_value(guarded[2], 'pred')}) {{ {_statement(guarded[3])} }}"
    if declared := re.fullmatch(r"\.reg \S+ %(\w+)<(\d+)>", text):
        return f"R {', '.join(f'{declared[1]}{k}' for k in range(int(declared[2])))};"
    if text.startswith(".param"):
        name, size = re.search(r"(\w+)(?:\[(\d+)\])?$", text).groups()
        return f"_Alignas(16) char {name}[{size or 8}];"
    if table := re.fullmatch(r"(\S+): \.branchtargets (.*)", text):
        return f"static void *{table[1]}[] = {{{table[2].replace('$', '&&$')}}};"
    head, *operands = re.findall(r"[^\s,(){}]+", text)
    operation, *marks = head.split(".")
    if operation == "call":
        function = operands.pop(operands[0] == "retval0")
        return f"{function}({', '.join(operands)});"
    if operation == "brx":
        return f"goto *{operands[1]}[{_value(operands[0], 'u32')}];"
    if operation in ("ret", "bra", "trap", "exit", ""):
        return {"ret": "return;", "bra": f"goto {''.join(operands)};", "": ""}.get(operation, "__builtin_trap();")
    kind = marks.pop()
    if operation in ("ld", "st"):
        return _access(operation, marks, kind, operands)
    if operation == "atom" and marks[-1] == "min":
        cell, value = f"*({_C_TYPES[kind]} *)at({_value(operands[1].strip('[]'), 'u64')}, 8, 1)", operands[2]
        return f"if ({_value(value, kind)} < {cell}) {cell} = {_value(value, kind)};"
    assert "{" not in text, text
    result, formula = _arithmetic(operation, marks, kind, operands[1:])
    return f"{_value(operands[0], result)} = {formula};"


def as_c(ptx):
    """Each parameter and result is passed as its address. `grid` and `arguments` are those of the first stand-in."""
    text, prototypes, functions = re.sub(r"//.*", "", ptx), [], []
    pattern = r"^(?:\.func|\.visible \.entry)\s+(\([^)]*\))?\s*(\w+)\(([^)]*)\)\s*\{$(.*?)^\}"
    for result, name, parameters, body in re.findall(pattern, text, re.MULTILINE | re.DOTALL):
        names = re.findall(r"func_retval0|\w+_param_\d+", result + parameters)
        prototypes.append(f"static void {name}({', '.join(f'char *{each}' for each in names)})")
        lines = []
        for piece in re.findall(r"[{}]|\$\w+:(?! \.)|[^\s{}][^;]*;", body):
            lines.append(_statement(" ".join(piece[:-1].split())) if piece.endswith(";") else f"{piece};")
        functions.append("\n".join([f"{prototypes[-1]} {{", *lines, "}"]))
        if name == "launch":
            words = [f"words + {8 * k}" for k in range(len(names))]
    grid = f"""
        int64_t arguments = {len(words)};
        void grid(int blocks, int size, char *words) {{
            for (ntid.u32 = size, ctaid.u32 = 0; ctaid.u32 < blocks; ctaid.u32++)
                for (tid.u32 = 0; tid.u32 < size; tid.u32++) launch({", ".join(words)});
        }}"""
    return "\n".join([_PRELUDE, *(f"{each};" for each in prototypes), *functions, grid])


class PtxStandIn(cuda.StandIn):
    """It runs the threads first to last. `shared` is the allocation that they must not write to."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._libraries, self.shared = folder, [], SimpleNamespace(address=0, size=0)

    def cuModuleLoadData(self, module, image):
        path = self._folder / f"module{len(self._modules)}"
        path.with_suffix(".c").write_text(as_c(image[:-1].decode()))
        options = ["-O0", "-w", "-fwrapv", "-ffp-contract=off", "-shared", "-fPIC"]
        subprocess.run(["cc", *options, path.with_suffix(".c"), "-o", path.with_suffix(".so"), "-lm"], check=True)
        self._libraries.append(library := ctypes.CDLL(str(path.with_suffix(".so"))))
        symbols = SimpleNamespace(address=lambda name: ctypes.cast(library[name], c_void_p).value)
        self._modules.append((self._current, symbols))
        module._obj.value = len(self._modules)
        return 0

    def cuLaunchKernel(self, function, *arguments):
        def variable(name):
            return ctypes.c_uint64.in_dll(self._libraries[function.value - 1], name)

        variable("shared_start").value, variable("shared_size").value = self.shared.address, self.shared.size
        status = super().cuLaunchKernel(function, *arguments)
        assert not variable("misaligned").value, "an access is not aligned to its size"
        assert not variable("raced").value, "a thread wrote to what all threads share"
        return status


def install(monkeypatch, folder):
    stand_in, run = PtxStandIn(folder), blocks.Blocks.run

    def watched(self, function):
        with monkeypatch.context() as patch:
            patch.setattr(stand_in, "shared", self._shared)
            return run(self, function)

    monkeypatch.setattr(driver, "load_library", lambda: stand_in)
    monkeypatch.setattr(driver, "_driver", None)
    monkeypatch.setattr(blocks.Blocks, "run", watched)
    return stand_in
