import gc
import sys
import tracemalloc

import mpmath
import numpy as np
import pytest

import torsor as ts
from tests.support.platforms import PLATFORMS, loadable_symbols, target_of
from torsor.compiler import jit, scalar
from torsor.compiler.kernel import Kernel
from torsor.compiler.llvm import module_text
from torsor.compiler.llvm.text import Module
from torsor.compiler.program import Function, trace

SIZE = 11  # a whole tile and a part of one, at every width


def mixed(x, s):
    """Every operation of the graph; written so that it also runs on NumPy arrays."""
    scalar.require(s > -5, "s must exceed -5")
    scalar.require((s != 7) & ((s < 8) | (s >= 9)), "s must avoid 7 and 8", ts.ModelError)
    y = [scalar.sin(a) * s - scalar.cos(scalar.sin(a) + s) / (2 + abs(a)) + scalar.atan2(a, s) for a in x]
    y[0] = scalar.where(x[0] <= s, scalar.exp(-abs(s)), scalar.log(1 + scalar.sqrt(abs(s)))) + scalar.floor(x[1])
    return y, [scalar.clip(x[2], -0.5, s * s), 0, -s, scalar.clip(x[2], -0.5, s * s)]


MIXED = Function(mixed, {"x": (SIZE,), "s": ()}, {"y": (SIZE,), "z": (2, 2)})
SCALE = Function(lambda x, s: [a * s for a in x[::-1]], {"x": (SIZE,), "s": ()}, {"y": (SIZE,)})


@pytest.fixture(scope="module", params=["compiled", "past the budget"])
def kernel(request):
    return Kernel(MIXED) if request.param == "compiled" else Kernel(MIXED, budget=40)


def arguments(*batch):
    rng = np.random.default_rng(1)
    return rng.normal(size=(*batch, SIZE)), np.asarray(rng.uniform(-2, 2, batch))


def by_numpy(x, s):
    y, z = mixed(list(np.moveaxis(x, -1, 0)), s)
    y, z = (np.stack(np.broadcast_arrays(s, y[1], *entries)[2:], axis=-1) for entries in (y, z))
    return y, z.reshape(*z.shape[:-1], 2, 2)


@pytest.mark.parametrize("batch", [(), (0,), (1,), (7,), (8,), (37,), (3, 5), (2, 0, 4)])
def test_agrees_with_numpy(kernel, batch):
    for _ in range(2):  # the second call takes the native entry
        for got, expected in zip(kernel.call(*arguments(*batch), None), by_numpy(*arguments(*batch)), strict=True):
            assert got.shape == expected.shape
            np.testing.assert_allclose(got, expected, atol=4e-15)


@pytest.mark.parametrize("lanes", [1, 2, 4, 8])
def test_every_width_gives_the_same_bits(lanes):
    kernel, (x, s) = Kernel(MIXED), arguments(13)
    y, z = np.empty((13, SIZE)), np.empty((13, 4))
    assert kernel.code(lanes).rows(x, s[:, None], y, z, np.empty(1000), 13) == -1
    for row in range(13):
        alone = kernel.call(x[row], s[row], None)
        assert (y[row].tobytes(), z[row].tobytes()) == (alone[0].tobytes(), alone[1].tobytes())


@pytest.mark.parametrize("platform", PLATFORMS)
def test_code_for_other_platforms_can_be_loaded_there(platform):
    target = target_of(platform)
    assert target.lanes == PLATFORMS[platform].lanes
    for width in (1, target.lanes):
        code = jit.object_code(module_text(trace(MIXED, fuse=target.fuses), width, target, 100), target)
        defined, needed = loadable_symbols(code, platform)
        assert defined >= {"call_entry", "rows_entry", "body", "python_api"}
        assert needed >= {"atan2", "exp", "log"}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_large_stack_frame_calls_only_the_probe_that_its_system_has(platform):
    module = Module(target_of(platform))
    module.define("void", "deep", [], ["%a = alloca [100000 x i8]", "store volatile i8 0, ptr %a", "ret void"])
    _, needed = loadable_symbols(jit.object_code(module.text(), module.target), platform)
    assert needed == ({"__chkstk"} if platform.startswith("Windows") else set())


def test_sine_and_cosine_hold_at_any_angle():
    kernel = Kernel(Function(lambda x: [scalar.sin(x), scalar.cos(x)], {"x": ()}, {"y": (2,)}))
    rng = np.random.default_rng(0)
    wide = rng.normal(size=600) * 10.0 ** rng.uniform(-20, 20, 600)
    angles = np.concatenate([wide, rng.uniform(-7, 7, 600), np.arange(-9, 10) * np.pi / 4, [1e6, 1e14, 1e300]])
    with mpmath.workdps(40):
        for angle, (sine, cosine) in zip(angles, kernel.call(angles, None), strict=True):
            assert max(abs(sine - mpmath.sin(angle)), abs(cosine - mpmath.cos(angle))) < 3e-16
            assert kernel.call(angle, None).tolist() == [sine, cosine]


def test_takes_any_layout_and_type(kernel):
    x, s = arguments(20)
    x, s = np.floor(x), np.floor(s)
    expected = kernel.call(x, s, None)[0]
    unaligned = np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)
    sliced = np.hstack([x, x])[:, :SIZE]
    for form in (x.tolist(), x.astype(int), x.astype("f4"), x.astype(">f8"), np.asfortranarray(x), unaligned, sliced):
        np.testing.assert_array_equal(kernel.call(form, s, None)[0], expected)
    np.testing.assert_array_equal(kernel.call(x[::-1], s[::-1], None)[0], expected[::-1])


def test_batch_axes_broadcast(kernel):
    x, s = arguments(4)
    np.testing.assert_allclose(kernel.call(x[:, None], s, None)[0], by_numpy(x[:, None], s)[0], atol=4e-15)
    np.testing.assert_allclose(kernel.call(x[0], s, None)[0], by_numpy(x[0], s)[0], atol=4e-15)


@pytest.mark.parametrize("batch", [(), (30,)])
def test_out_may_be_strided_or_an_input(batch):
    kernel, (x, s) = Kernel(SCALE), arguments(*batch)
    expected = x[..., ::-1] * s[..., None]
    for out in (np.empty_like(x), np.empty_like(x), np.empty((*batch, 2 * SIZE))[..., ::2], x):
        assert kernel.call(x, s, out) is out
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.empty(SIZE + 1), "must have shape"),
        (np.empty(SIZE, "f4"), "float64"),
        ([0.0] * SIZE, "float64"),
        (np.frombuffer(bytes(8 * SIZE)), "read-only"),
    ],
)
def test_a_wrong_out_is_refused(out, message):
    kernel = Kernel(SCALE)
    kernel.call(*arguments(), None)
    with pytest.raises(ts.TorsorError, match=message):
        kernel.call(*arguments(), out)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (-6, ts.TorsorError, r"s must exceed -5 \(batch row \(2, 3\)\)"),
        (8.5, ts.ModelError, r"s must avoid 7 and 8 \(batch row \(2, 3\)\)"),
        (np.nan, ts.TorsorError, r"s must be finite, but it is nan \(batch row \(2, 3\)\)"),
        (np.inf, ts.TorsorError, r"s must be finite, but it is inf \(batch row \(2, 3\)\)"),
    ],
)
def test_the_first_row_at_fault_is_named(kernel, value, error, message):
    x, s = arguments(4, 5)
    s[2, 3], s[3, 1] = value, 7
    with pytest.raises(error, match=message):
        kernel.call(x, s, None)


def test_overflow_is_an_error():
    with pytest.raises(ts.TorsorError, match="y overflows"):
        Kernel(SCALE).call(np.full(SIZE, 1e200), 1e200, None)


@pytest.mark.parametrize("batch", [(), (9,)])
def test_native_calls_leak_nothing(batch):
    kernel, (x, s) = Kernel(SCALE), arguments(*batch)
    out = kernel.call(x, s, None)
    watched = (x, out, np.dtype(float))
    gc.collect()
    before = list(map(sys.getrefcount, watched))
    tracemalloc.start()
    for _ in range(2000):
        kernel.call(x, s, None), kernel.call(x, s, out)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert list(map(sys.getrefcount, watched)) == before
    assert kept < 2000


def test_converting_a_large_batch_takes_little_memory():
    kernel, x, out = Kernel(SCALE), np.ones((1_000_000, SIZE), "f4"), np.empty((1_000_000, SIZE))
    kernel.call(x[:1], 2, None)
    tracemalloc.start()
    kernel.call(x, 2, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (out == 2).all()
    assert peak < x.nbytes / 2
