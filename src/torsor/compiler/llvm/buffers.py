"""Resizing a `Buffer`. Its items are aligned to cache lines, and memory that is new to it holds zeros."""

from torsor.compiler.ir.layout import HEADER, Format, Stored, dtype_of, header_tag, offset_of
from torsor.compiler.llvm.instructions import Instructions
from torsor.compiler.llvm.text import CACHE_LINE, Module

_FIELDS = ("data", "size", "capacity", "allocation")


def resize(scalars: Instructions, header: str, size: str, item: Stored, form: Format, poison: bool) -> str:
    """Gives whether there was no memory for it. Then the buffer is as it was."""
    module, write, item_bytes = scalars.module, scalars.write, dtype_of(item, form).itemsize
    place = {name: f"getelementptr i8, ptr {header}, i64 {offset_of(HEADER, name, form)}" for name in _FIELDS}

    def field(name: str) -> str:
        return f"ptr {write(place[name])}, {module.alias_tag(header_tag(name, item))}"

    prefix, before = f"resize{len(scalars.lines)}", write(f"load i64, {field('size')}")
    fits = write(f"icmp sle i64 {size}, {write('load i64, ' + field('capacity'))}")
    scalars.lines += [f"br label %{prefix}.test", f"{prefix}.test:"]
    likely = '!prof !{!"branch_weights", i32 100000, i32 1}'
    scalars.lines += [f"br i1 {fits}, label %{prefix}.fits, label %{prefix}.grow, {likely}", f"{prefix}.grow:"]
    grown = write(f"call i1 @{_grow_function(module, form)}(ptr {header}, i64 {size}, i64 {item_bytes})")
    scalars.lines += [f"br i1 {grown}, label %{prefix}.fits, label %{prefix}.done", f"{prefix}.fits:"]
    scalars.lines.append(f"store i64 {size}, {field('size')}")
    if poison:
        module.declare("void", "llvm.memset.p0.i64", ["ptr", "i8", "i64", "i1"])
        first = write(f"getelementptr [{item_bytes} x i8], ptr {write('load ptr, ' + field('data'))}, i64 {before}")
        added = scalars.operation("imax", [write(f"sub i64 {size}, {before}"), "0"])
        count = write(f"mul i64 {added}, {item_bytes}")
        scalars.lines.append(f"call void @llvm.memset.p0.i64(ptr {first}, i8 -1, i64 {count}, i1 false)")
    scalars.lines += [f"br label %{prefix}.done", f"{prefix}.done:"]
    return write(f"phi i1 [false, %{prefix}.fits], [true, %{prefix}.grow]")


def _grow_function(module: Module, form: Format) -> str:
    """Define `grow(header, size, bytes of an item)`. It leaves room for half as many again."""
    if "grow" not in module:
        module.declare("ptr", "torsor_allocate", ["i64", "i64"])
        module.declare("void", "torsor_free", ["ptr"])
        module.declare("void", "llvm.memcpy.p0.p0.i64", ["ptr", "ptr", "i64", "i1"])
        lines = [
            *(f"%{name} = getelementptr i8, ptr %header, i64 {offset_of(HEADER, name, form)}" for name in _FIELDS),
            "%spare = lshr i64 %wanted, 1",
            "%room = add i64 %wanted, %spare",
            "%bytes = mul i64 %room, %item",
            f"%padded = add i64 %bytes, {CACHE_LINE}",
            "%new = call ptr @torsor_allocate(i64 1, i64 %padded)",
            "%failed = icmp eq ptr %new, null",
            "br i1 %failed, label %refuse, label %move",
            "refuse:",
            "ret i1 false",
            "move:",
            "%number = ptrtoint ptr %new to i64",
            "%negated = sub i64 0, %number",
            f"%padding = and i64 %negated, {CACHE_LINE - 1}",
            "%aligned = getelementptr i8, ptr %new, i64 %padding",
            "%items = load ptr, ptr %data",
            "%count = load i64, ptr %size",
            "%used = mul i64 %count, %item",
            "call void @llvm.memcpy.p0.p0.i64(ptr %aligned, ptr %items, i64 %used, i1 false)",
            "%old = load ptr, ptr %allocation",
            "call void @torsor_free(ptr %old)",
            "store ptr %aligned, ptr %data",
            "store i64 %room, ptr %capacity",
            "store ptr %new, ptr %allocation",
            "ret i1 true",
        ]
        module.define("internal i1", "grow", ["ptr %header", "i64 %wanted", "i64 %item"], lines, "noinline")
    return "grow"
