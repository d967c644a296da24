"""What the compiler of procedures refuses, what its checked build catches, and the machines that it writes code for."""

import numpy as np
import pytest

from tests.support.platforms import PLATFORMS, loadable_symbols, target_of
from torsor.compiler import jit
from torsor.compiler.ir.layout import Format
from torsor.compiler.ir.operations import NotationError
from torsor.compiler.memory import Memory
from torsor.compiler.notation import Buffer, Record, Separate, Shared, Span, call_entry, lane_by_lane, lowest, procedure
from torsor.compiler.scalar import exp, floor, sin
from torsor.compiler.unit import CheckFailed, Unit

FORMATS = pytest.mark.parametrize("form", [Format(1), Format(4), Format(8, 4)], ids=str)


class Item(Record):
    x: float


class Data(Record):
    items: Span[Item]
    grown: Buffer[Item]
    own: Separate[Buffer[float]]
    index: int
    shared: Shared[int]
    other: Shared[int]
    address: Shared[int]
    result: float


def run(entry, form, **fields):
    data = Memory(Data, form)
    (items,) = data.new_spans("items", 3)
    for name, value in fields.items():
        data[name] = value
    Unit(entry).build(form).run(entry, data)
    return data, items


@procedure
def through_two_references(data: Data) -> None:
    p, q = data.items[data.shared], data.items[data.other]
    p.x += 1
    q.x += 10


@FORMATS
def test_two_references_to_one_record_see_each_others_stores(form):
    _, items = run(through_two_references, form, shared=1, other=1)
    assert (items["x"] == [[0], [11], [0]]).all()


@procedure
def calling_another_unit(data: Data) -> None:
    before = data.items[1].x
    call_entry(data.address, data)
    data.result = data.items[1].x - before


@FORMATS
def test_a_unit_calls_anothers_entry_and_stops_if_that_fails(form):
    callee = Unit(through_two_references).build(form)
    address = callee.address(through_two_references)
    data, _ = run(calling_another_unit, form, address=address, shared=1, other=1)
    assert (data["result"] == 11).all()
    with pytest.raises(CheckFailed, match=r"an entry that .* called failed"):
        run(calling_another_unit, form, address=address, shared=3)


@procedure
def growing(data: Data) -> None:
    for count in range(data.shared):
        data.grown.push().x = count
    for item in data.grown:
        data.result += item.x


@FORMATS
def test_a_buffer_keeps_its_items_as_it_grows(form):
    assert (run(growing, form, shared=1000)[0]["result"] == 999 * 1000 / 2).all()


@lane_by_lane
def own_item(data: Data) -> float:
    return data.items[data.index].x


@procedure
def reading(data: Data) -> None:
    if data.index != 1:
        data.result = own_item(data) + data.items[data.shared].x
    for item in data.items[: data.other]:
        assert item.x == 0
    data.grown.resize(data.shared + data.other)


@FORMATS
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"index": 3}, "an index is out of range at test_procedures.py"),
        ({"index": -1}, "an index is out of range"),
        ({"shared": 3}, "an index is out of range"),
        ({"other": 4}, "an index is out of range"),
        ({"index": 1, "shared": -1}, "size is impossible"),
    ],
)
def test_the_checked_build_names_the_fault_and_its_line(form, fields, message, monkeypatch):
    monkeypatch.setenv("TORSOR_CHECKED", "1")
    run(reading, form, index=1, shared=99)  # no lane gets to that index
    with pytest.raises(CheckFailed, match=message):
        run(reading, form, **fields)


@procedure
def unassigned(data: Data) -> None:
    data.result = data.grown.push().x


def test_in_the_checked_build_a_new_item_holds_nan(monkeypatch):
    monkeypatch.setenv("TORSOR_CHECKED", "1")
    assert np.isnan(run(unassigned, Format(4))[0]["result"]).all()


@procedure
def enormous(data: Data) -> None:
    data.grown.resize(data.shared)


def test_a_buffer_that_cannot_grow_is_a_memory_error(monkeypatch):
    monkeypatch.setenv("TORSOR_CHECKED", "0")
    with pytest.raises(MemoryError):
        run(enormous, Format(1), shared=1 << 55)


@procedure
def varying_index(data: Data) -> None:
    data.result = data.items[data.index].x


@procedure
def varying_into_shared(data: Data) -> None:
    data.shared = 1 if data.result > 0 else 2


@procedure
def separate_in_lanes(data: Data) -> None:
    data.own.clear()


@procedure
def integer_becomes_real(data: Data) -> None:
    total = 0
    for item in data.items:
        total += item.x
    data.result = total


@procedure
def comprehension(data: Data) -> None:
    data.result = sum(item.x for item in data.items)


@procedure
def recursive(data: Data) -> None:
    recursive(data)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (varying_index, r"test_procedures.py:\d+: the index can differ between lanes"),
        (varying_into_shared, "stored in shared memory"),
        (separate_in_lanes, "must run lane by lane to reach 'own'"),
        (integer_becomes_real, "'total' changes its type in the loop"),
        (comprehension, "put it in an unmarked one"),
        (recursive, "calls itself"),
    ],
)
def test_source_that_would_be_wrong_is_refused(entry, message):
    with pytest.raises(NotationError, match=message):
        Unit(entry).module_text(Format(4), jit.host(), checked=False)


@procedure
def of_every_kind(data: Data) -> None:
    for item in data.items:
        if item.x > 0 and own_item(data) > 0:
            data.grown.push().x = exp(sin(item.x)) + floor(item.x) + data.index // data.shared
    data.index = lowest(int(data.result))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_code_for_other_systems_and_cpus_could_be_loaded_there(platform):
    target = target_of(platform)
    for lanes in (1, PLATFORMS[platform].lanes):
        text, _ = Unit(of_every_kind).module_text(Format(lanes), target, checked=True)
        defined, needed = loadable_symbols(jit.object_code(text, target, optimise=True), platform)
        assert "entry.of_every_kind" in defined
        assert needed & {"exp", "torsor_allocate"} == {"torsor_allocate"}
