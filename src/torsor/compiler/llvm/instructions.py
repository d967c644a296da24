"""The rule for each arithmetic operation: its instructions, for a number of lanes and a type of real."""

from torsor.compiler.llvm.text import DOUBLE, Module, Real, constant, lanes_of, splat, suffix

_ON_REALS = {"add": "fadd", "mul": "fmul", "div": "fdiv", "lt": "fcmp olt", "le": "fcmp ole", "eq": "fcmp oeq"}
_INTRINSICS = {"fma": "fma", "sqrt": "sqrt", "abs": "fabs", "rint": "rint", "floor": "floor"}
_CHOICES = {"min": "olt", "max": "ogt"}
_C_LIBRARY = ("atan2", "exp", "log")
_ON_INTEGERS = {"iadd": "add", "isub": "sub", "imul": "mul", "iand": "and", "ior": "or", "ixor": "xor", "ishr": "ashr"}
_ON_INTEGERS |= {"ilt": "icmp slt", "ile": "icmp sle", "ieq": "icmp eq", "ibelow": "icmp ult"}


class Instructions:
    """Adds to a list of lines, which several of these may share. Each value holds one number a lane."""

    def __init__(self, module: Module, lines: list[str], lanes: int, real: Real = DOUBLE) -> None:
        self.module, self.lines, self.lanes, self.real = module, lines, lanes, real
        self.type = lanes_of(real.name, lanes)
        self.mask = lanes_of("i1", lanes)
        self.integers = lanes_of("i64", lanes)
        self.bits = lanes_of(f"i{real.bits}", lanes)  # integers as wide as the reals
        self.zero = self.constant(0.0)

    def write(self, instruction: str) -> str:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def constant(self, value: float) -> str:
        return constant(value, self.lanes, self.real)

    def whole(self, value: int) -> str:
        return splat("i64", str(value), self.lanes)

    def select(self, condition: str, kind: str, a: str, b: str) -> str:
        return self.write(f"select {self.mask} {condition}, {kind} {a}, {kind} {b}")

    def operation(self, op: str, operands: list[str]) -> str:
        if op in _INTRINSICS:
            return self.intrinsic(_INTRINSICS[op], operands)
        if op in _ON_REALS:
            return self.write(f"{_ON_REALS[op]} {self.type} {', '.join(operands)}")
        if op in _ON_INTEGERS:
            return self.write(f"{_ON_INTEGERS[op]} {self.integers} {', '.join(operands)}")
        if op in _CHOICES:
            first = self.write(f"fcmp {_CHOICES[op]} {self.type} {', '.join(operands)}")
            return self.select(first, self.type, *operands)
        if op in ("imin", "imax"):
            first = self.operation("ilt", operands if op == "imin" else operands[::-1])
            return self.select(first, self.integers, *operands)
        if op in ("select", "iselect"):
            return self.select(operands[0], self.type if op == "select" else self.integers, *operands[1:])
        if op == "and":
            return self.write(f"and {self.mask} {', '.join(operands)}")
        if op in _C_LIBRARY:
            return self._from_library(op + self.real.library_suffix, operands)
        if op in ("idiv", "imod"):
            return self._floor_division(*operands)[op == "imod"]
        if op in ("to_bits", "from_bits"):
            source, target = (self.type, self.bits) if op == "to_bits" else (self.bits, self.type)
            return self.write(f"bitcast {source} {operands[0]} to {target}")
        if op == "to_real":
            return self.write(f"sitofp {self.integers} {operands[0]} to {self.type}")
        if op == "to_integer":
            function = f"llvm.fptosi.sat.{suffix('i64', self.lanes)}.{suffix(f'f{self.real.bits}', self.lanes)}"
            self.module.declare(self.integers, function, [self.type])
            return self.write(f"call {self.integers} @{function}({self.type} {operands[0]})")
        if op in ("pow2", "logb"):
            return self._with_exponent(op, operands[0])
        raise NotImplementedError(f"no LLVM rule for the operation {op!r}")

    def intrinsic(self, name: str, operands: list[str]) -> str:
        function = f"llvm.{name}.{suffix(f'f{self.real.bits}', self.lanes)}"
        self.module.declare(self.type, function, [self.type] * len(operands))
        return self.write(f"call {self.type} @{function}({self.type} {f', {self.type} '.join(operands)})")

    def prefetch(self, address: str) -> None:
        """Into the second-level cache: the first is full of spilled values."""
        self.module.declare("void", "llvm.prefetch.p0", ["ptr", "i32", "i32", "i32"])
        self.lines.append(f"call void @llvm.prefetch.p0(ptr {address}, i32 0, i32 2, i32 1)")

    def _with_exponent(self, op: str, x: str) -> str:
        """Adding 2ᵖ, where p is the number of fraction bits, leaves a small whole number in the lowest of them."""
        _, _, p, bias, _ = self.real
        if op == "pow2":
            return self._on_bits(self.operation("add", [x, self.constant(2.0**p + bias)]), ("shl", p))
        biased = self._on_bits(x, ("lshr", p), ("or", (bias + p) << p))
        return self.operation("add", [biased, self.constant(-(2.0**p) - bias)])

    def _on_bits(self, value: str, *steps: tuple[str, int]) -> str:
        bits = self.write(f"bitcast {self.type} {value} to {self.bits}")
        for instruction, operand in steps:
            bits = self.write(
                f"{instruction} {self.bits} {bits}, {splat(f'i{self.real.bits}', str(operand), self.lanes)}"
            )
        return self.write(f"bitcast {self.bits} {bits} to {self.type}")

    def _floor_division(self, a: str, b: str) -> tuple[str, str]:
        """The quotient and the remainder, as Python rounds them. No lane traps, whatever an idle one holds."""
        kind, zero, one = self.integers, self.whole(0), self.whole(1)
        is_minus_one = self.operation("ieq", [b, self.whole(-1)])
        unsafe = self.write(f"or {self.mask} {self.operation('ieq', [b, zero])}, {is_minus_one}")
        a = self.select(is_minus_one, kind, self.operation("isub", [zero, a]), a)
        b = self.write(f"freeze {kind} {self.select(unsafe, kind, one, b)}")
        quotient, remainder = (self.write(f"{name} {kind} {a}, {b}") for name in ("sdiv", "srem"))
        signs_differ = self.operation("ilt", [self.operation("ixor", [remainder, b]), zero])
        low = self.operation("and", [signs_differ, self.write(f"icmp ne {kind} {remainder}, {zero}")])
        return (
            self.select(low, kind, self.operation("isub", [quotient, one]), quotient),
            self.select(low, kind, self.operation("iadd", [remainder, b]), remainder),
        )

    def _from_library(self, function: str, operands: list[str]) -> str:
        real = self.real.name
        self.module.declare(real, function, [real] * len(operands))

        def call(scalars: list[str]) -> str:
            return self.write(f"call {real} @{function}({real} {f', {real} '.join(scalars)})")

        if self.lanes == 1:
            return call(operands)
        result = self.zero
        for lane in range(self.lanes):
            value = call([self.write(f"extractelement {self.type} {operand}, i32 {lane}") for operand in operands])
            result = self.write(f"insertelement {self.type} {result}, {real} {value}, i32 {lane}")
        return result
