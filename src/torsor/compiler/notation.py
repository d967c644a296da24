"""All that code which branches on its data is written with. docs/architecture.md shows how."""

from torsor.compiler.front.marks import call_entry, call_kernel, inline, lane_by_lane, lowest, prefetch, procedure
from torsor.compiler.ir.records import Buffer, Constant, Masked, Pointer, Record, Separate, Shared, Span, Unmasked
from torsor.compiler.width import by_width

__all__ = [
    "END",
    "NONE",
    "Buffer",
    "Constant",
    "Masked",
    "Pointer",
    "Record",
    "Separate",
    "Shared",
    "Span",
    "Unmasked",
    "by_width",
    "call_entry",
    "call_kernel",
    "inline",
    "lane_by_lane",
    "lowest",
    "prefetch",
    "procedure",
]

NONE = -1  # in place of an index
END = 1 << 62  # after the last index of a rising list
