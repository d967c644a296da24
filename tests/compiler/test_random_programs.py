"""Random programs give the same numbers in plain Python, compiled for one world, and in any lane."""

import importlib
import sys

import numpy as np
import pytest

from tests.compiler.random_programs import CELLS, source
from torsor.compiler.ir.layout import Format
from torsor.compiler.memory import Memory
from torsor.compiler.notation import Span
from torsor.compiler.unit import Unit
from torsor.spatial.vectors import Vec3

WORLDS = 16
ORDER = [4, 0, 3]
FIELDS = ("x", "n", "flag", "v")


@pytest.fixture
def program(seed, tmp_path, monkeypatch):
    (tmp_path / f"random_program_{seed}.py").write_text(source(seed))
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module(f"random_program_{seed}")
    del sys.modules[f"random_program_{seed}"]


def inputs(seed):
    rng, shape = np.random.default_rng(seed), (WORLDS, CELLS)
    values = rng.normal(size=shape), rng.integers(-5, 6, shape), rng.random(shape) < 0.5, rng.normal(size=(*shape, 3))
    return dict(zip(FIELDS, values, strict=True))


def in_python(program, given):
    results = []
    for world in range(WORLDS):
        state = program.State()
        state.cells, state.order = Span(program.Cell, CELLS), ORDER
        for k, cell in enumerate(state.cells):
            cell.x, cell.n, cell.flag, v = (given[name][world, k].tolist() for name in FIELDS)
            cell.v = Vec3(*v)
        program.main(state)
        results.append([state.total, *(x for cell in state.cells for x in (cell.x, cell.n, cell.flag, *cell.v))])
    return np.array(results)


def compiled(program, given, form, fuse):
    build, results = Unit(program.main, fuse=fuse).build(form), []
    for first in range(0, WORLDS, form.lanes):
        state = Memory(program.State, form)
        (cells,) = state.new_spans("cells", CELLS)
        state.attach("order", np.array(ORDER))
        for name in FIELDS:
            cells[name] = np.moveaxis(given[name][first : first + form.lanes], 0, -1)
        build.run(program.main, state)
        cells["flag"] = cells["flag"] != 0
        rows = np.concatenate([cells[name].reshape(CELLS, -1, form.lanes) for name in FIELDS], axis=1)
        results += list(np.vstack([state["total"], rows.reshape(-1, form.lanes)]).T)
    return np.array(results)


@pytest.mark.parametrize("seed", range(24))
def test_python_one_world_and_lanes_agree(program, seed, monkeypatch):
    monkeypatch.setenv("TORSOR_CHECKED", str(seed % 2))
    given = inputs(seed)
    expected = in_python(program, given)
    assert np.isfinite(expected).all()
    for lanes in (1, (2, 4, 8)[seed % 3]):
        np.testing.assert_array_equal(compiled(program, given, Format(lanes), fuse=False), expected)


@pytest.mark.parametrize("real_bytes", [8, 4])
@pytest.mark.parametrize("seed", range(100, 104))
def test_lanes_round_like_one_world_when_products_are_fused(program, seed, real_bytes):
    given = inputs(seed)
    alone, together = (compiled(program, given, Format(n, real_bytes), fuse=True) for n in (1, 32 // real_bytes))
    np.testing.assert_array_equal(together, alone)
    errors = np.abs(alone - in_python(program, given))
    assert np.quantile(errors, 0.75) <= 100 * np.finfo(f"f{real_bytes}").eps  # a rounding may also flip a branch
