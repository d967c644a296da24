"""Procedures, and all that they call, as one LLVM module."""

from __future__ import annotations

from torsor.compiler.ir.divergence import Divergence
from torsor.compiler.ir.layout import Format
from torsor.compiler.ir.operations import Procedure
from torsor.compiler.llvm.device import OnDevice, define_grow
from torsor.compiler.llvm.masks import InLanes
from torsor.compiler.llvm.procedure import OneWorld
from torsor.compiler.llvm.text import Module


class ModuleLinker:
    """`faults` has the message of each status from 1 on. None stands for a want of memory."""

    def __init__(self, module: Module, form: Format) -> None:
        self.module, self.form = module, form
        self._one_world = OnDevice if module.target.is_gpu else OneWorld
        if module.target.is_gpu:
            define_grow(module, form)
        self.faults: list[str | None] = []
        self._functions: dict[tuple[Procedure, bool], OneWorld] = {}
        self._divergences: dict[Procedure, Divergence] = {}

    def fault(self, message: str | None) -> int:
        if message not in self.faults:
            self.faults.append(message)
        return self.faults.index(message) + 1

    def function(self, procedure: Procedure, *, in_lanes: bool) -> OneWorld:
        if (procedure, in_lanes) not in self._functions:
            function = InLanes(self, self._divergence(procedure)) if in_lanes else self._one_world(self, procedure)
            function.define()
            self._functions[procedure, in_lanes] = function
        return self._functions[procedure, in_lanes]

    def _divergence(self, procedure: Procedure) -> Divergence:
        if procedure not in self._divergences:
            self._divergences[procedure] = Divergence(procedure, self._divergence)
        return self._divergences[procedure]

    def export(self, name: str, procedure: Procedure) -> None:
        """Define a C function that runs a procedure of records in all lanes, and gives its status."""
        function = self.function(procedure, in_lanes=self.form.lanes > 1)
        parameters = [f"ptr %p{each.index}" for each in procedure.parameters]
        arguments = parameters + ([function.all_lanes()] if isinstance(function, InLanes) else [])
        lines = [
            f"%returned = call fastcc {function.return_type()} @{function.symbol}({', '.join(arguments)})",
            f"%status = extractvalue {function.return_type()} %returned, 0",
            "ret i32 %status",
        ]
        self.module.define("i32", name, parameters, lines)
