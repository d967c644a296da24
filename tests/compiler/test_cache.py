import os
import subprocess
import sys

import pytest

from torsor.compiler import cache, jit
from torsor.compiler.kernel import Kernel
from torsor.compiler.program import Function


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TORSOR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def times(factor, identity=None):
    return Kernel(Function(lambda x: x * factor, {"x": ()}, {"y": ()}), identity).call(2.0, None)


def test_a_second_kernel_neither_traces_nor_compiles(monkeypatch):
    assert times(3, "triple") == 6
    monkeypatch.delattr(jit, "object_code")
    monkeypatch.delattr(Kernel, "program")
    assert times(3, "triple") == 6


def test_without_an_identity_the_program_tells_kernels_apart(folder):
    assert [times(3), times(4), times(3)] == [6, 8, 6]
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:100], lambda data: data[:200] + bytes(64) + data[264:] + b"!"]
)
def test_a_damaged_entry_is_compiled_again(folder, damage):
    times(3)
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert times(3) == 6
    assert entry.read_bytes() == whole


def test_an_entry_under_another_name_is_not_used(folder):
    times(3)
    (first,) = folder.iterdir()
    times(4)
    (second,) = set(folder.iterdir()) - {first}
    second.write_bytes(first.read_bytes())
    assert times(4) == 8


def test_a_folder_that_cannot_be_made_only_costs_time(folder):
    folder.write_text("a file is in the way")
    assert times(3) == 6


def test_pruning_keeps_the_entries_used_last_and_other_files(folder):
    for age, name in enumerate("abc"):
        cache.write(name, bytes(968))
        os.utime(folder / f"{name}.kernel", (age, age))
    (folder / "notes.txt").write_bytes(bytes(5000))
    assert cache.read("a") == bytes(968)
    cache.prune(2000)
    assert sorted(path.name for path in folder.iterdir()) == ["a.kernel", "c.kernel", "notes.txt"]


FAR_APART = """
import mmap
from torsor.compiler import jit
body = "\\n".join(f"%x{k + 1} = fadd double %x{k}, {k}.5" for k in range(2000))
code = jit.object_code(f"define double @f(double %x0) {{\\n{body}\\nret double %x2000\\n}}", jit.host())
kept = []
for k in range(40):
    holes = [mmap.mmap(-1, 4096 * (1 + k % 8)) for _ in range(3)]
    kept += [holes, mmap.mmap(-1, 3 << 30, prot=0)]
    holes[1].close()
    kept.append(jit.Library(code))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it lays out the address space as Linux does")
def test_code_loads_when_the_free_pages_are_gigabytes_apart():
    assert subprocess.run([sys.executable, "-c", FAR_APART], capture_output=True).returncode == 0
