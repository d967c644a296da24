"""A header and its source file, of functions and tables whose identifiers share a prefix."""

import re
from collections.abc import Sequence

from torsor.compiler import c
from torsor.compiler.c_text import comment, literal, string, word, wrapped
from torsor.compiler.graph import OverBudget
from torsor.compiler.program import Function
from torsor.core.errors import SingularError, TorsorError
from torsor.export.text import enumeration, filled, statuses
from torsor.laws.vocabulary import Status

# Nodes in the largest function: some 15 MB of source, which is more than C compilers can be asked to optimise.
BUDGET = 400_000

_LAWS_PREFIX = "torsor"
_SHARED_STATUSES = (Status.OK, Status.INVALID_ARGUMENT, Status.NON_FINITE, Status.OVERFLOW)
_STATUSES = {status.name: int(status) for status in _SHARED_STATUSES} | {"SINGULAR": -6}


def chosen_prefix(name: object, own_name: str, kind: str) -> str:
    """The user's `name`, checked, or else one made from the own name of what is exported, a robot or a function."""
    if name is None:
        prefix = word(own_name).lower() or kind
        return f"{kind}_{prefix}" if prefix[0].isdigit() or prefix == _LAWS_PREFIX else prefix
    if not isinstance(name, str) or not re.match("[A-Za-z]", name) or word(name) != name:
        raise TorsorError(
            f"name must be up to 64 ASCII letters, digits and single underscores between them, and begin with a "
            f"letter, as in 'my_arm'; got {name!r}"
        )
    if name.lower() == _LAWS_PREFIX:
        raise TorsorError(f"the name {name!r} begins the laws' identifiers; choose another")
    return name


class TranslationUnit:
    """Gathers declarations for the header, and their definitions."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._status = f"{prefix.upper()}_STATUS"
        self._source = c.CFile(statuses(self._status, {SingularError: f"{self._status}_SINGULAR"}))
        self._declarations: list[str] = []
        self._tables: list[str] = []

    def add(self, name: str, function: Function, summary: str, advice: str) -> None:
        """`advice` says what to do if the function is too large."""
        try:
            if function.entries > BUDGET:
                raise OverBudget
            self._source.define(f"{self._prefix}_{name}", function, budget=BUDGET)
        except OverBudget:
            raise TorsorError(f"it takes over {BUDGET:,} operations, too many for C compilers; {advice}") from None
        ports = [*function.inputs.items(), *zip(c.output_names(function), function.outputs.values(), strict=True)]
        sizes = [f"{port} is {' x '.join(map(str, shape))}." for port, shape in ports if len(shape) > 1]
        prototype = c.prototype(f"{self._prefix}_{name}", function)
        self._declarations.append(f"{comment(' '.join([summary, *sizes]))}\n{prototype};")

    def add_names(self, name: str, texts: Sequence[str], summary: str) -> None:
        self._add_table("const char *const", name, [string(text) for text in texts], summary)

    def add_numbers(self, name: str, values: Sequence[float], summary: str) -> None:
        self._add_table("const double", name, [literal(value) for value in values], summary)

    def _add_table(self, kind: str, name: str, entries: list[str], summary: str) -> None:
        declarator = f"{kind} {self._prefix}_{name}[{len(entries)}]"
        self._declarations.append(f"{comment(summary)}\nextern {declarator};")
        self._tables.append(wrapped(f"{declarator} = {{", entries, "};"))

    def files(self, kind: str, title: str, **fields: object) -> dict[str, str]:
        """The two texts by file name. `kind` names the header's template, and `fields` are those of its own."""
        stem = f"{self._prefix}_{kind}"  # a robot called "math" must not hide <math.h>
        header = filled(
            f"{kind}.h",
            title=title,
            PREFIX=self._prefix.upper(),
            statuses=enumeration(self._status, _STATUSES),
            declarations="\n\n".join(self._declarations),
            **fields,
        )
        source = "\n\n".join([f'{title}\n#include "{stem}.h"', self._source.text(), *self._tables])
        return {f"{stem}.h": header, f"{stem}.c": source + "\n"}
