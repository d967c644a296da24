"""Each operation, literal and name means in C what it does in Python."""

import ctypes
import dataclasses
import math

import numpy as np
import pytest

import torsor as ts
from tests.support.c_code import UNTOUCHED, call, library, run_c
from torsor.compiler import c, c_text, scalar
from torsor.compiler.kernel import Kernel
from torsor.compiler.program import Function

STATUSES = c.Statuses("0", "1", "2", lambda check: "4" if check.error is ts.SingularError else "3", "5")
AWKWARD = ["*/ x /*", 'a"b\\', "??/", "???)", "é関節\U0001f916", "a\nb\r\t\x01" + "7", "%s $x {0}", "*" + "/" * 300]


def written(folder, text):
    (folder / "code.c").write_text(text + "\n", encoding="ascii")
    return folder / "code.c"


def source_of(function):
    source = c.CFile(STATUSES)
    source.define("f", function)
    return source.text()


def every_operation(x, y):
    size, whole = abs(x), scalar.rint(3 * y)
    return [
        *(x + y, x - y, -x * y, x / y, -size, whole, 0, -2.5, scalar.fma(x, -y, 0.1), scalar.atan2(x, -y)),
        *(f(x) for f in (scalar.sin, scalar.cos, scalar.exp, scalar.floor, scalar.logb)),
        *(scalar.sqrt(size), scalar.log(size), scalar.pow2(-whole), scalar.minimum(x, -y), scalar.maximum(-x, y)),
        *(scalar.where(test, x, -1) for test in (x < y, x <= y, x == y, x != y, (x > 0) & ~(y > 0), (x > 0) | (y > 0))),
    ]


@pytest.mark.parametrize("exact", [False, True])
def test_every_operation_agrees_with_the_compiled_kernel(tmp_path, exact):
    function = Function(every_operation, {"x": (), "y": ()}, {"all": (26,)}, exact)
    f, kernel = library(written(tmp_path, source_of(function)), "-O2").f, Kernel(function)
    for row in [*np.random.default_rng(0).normal(size=(30, 2)) * 3, (0.5, 0.5), (5e-324, -1.5)]:
        status, (found,) = call(f, row, 26)
        assert status == 0
        np.testing.assert_allclose(found, kernel.call(*row, None), rtol=1e-15, atol=3e-16)


def test_faults_are_reported_in_order_and_leave_the_output_alone(tmp_path):
    def body(x, unused):
        scalar.require(x[0] > 0, "the first */ check")
        scalar.require(x[1] > 0, "the second check ??/", ts.SingularError)
        return x[0] * x[1]

    f = library(written(tmp_path, source_of(Function(body, {"x": (2,), "unused": ()}, {"y": ()})))).f
    faults = [(None, 0, 1), ([-1, 1], math.nan, 2), ([1, math.inf], 0, 2), ([-1, -1], 0, 3), ([1, -1], 0, 4)]
    for x, unused, status in [*faults, ([1e200, 1e200], 0, 5)]:
        assert call(f, [x, unused], 1) == (status, [UNTOUCHED])
    assert call(f, [[2, 3], 0], 1) == (0, [6])


def test_an_operation_without_a_rule_is_named():
    with pytest.raises(NotImplementedError, match="'erf'"):
        source_of(Function(lambda x: x.graph.apply("erf", x), {"x": ()}, {"y": ()}))


def test_options_that_would_change_results_are_refused(tmp_path):
    plain = Function(lambda x: x * x + 1, {"x": ()}, {"y": ()})
    for function in (plain, dataclasses.replace(plain, exact=True)):
        result = run_c("-ffast-math", "-fsyntax-only", written(tmp_path, source_of(function)))
        assert result.returncode != 0
        assert "-fno-fast-math" in result.stderr


def test_literals_keep_every_bit(tmp_path):
    values = [0.0, -0.0, 3.0, 0.1, -1 / 3, 16.5, 1e15, 1e22, 2.0**-1074, 2.0**-1022, 1.7976931348623157e308, -math.inf]
    text = f"#include <math.h>\nconst double values[] = {{{', '.join(map(c_text.literal, values))}}};"
    found = (ctypes.c_double * len(values)).in_dll(library(written(tmp_path, text)), "values")
    assert bytes(found) == np.array(values).tobytes()


def test_names_stay_text_in_strings_comments_and_identifiers(tmp_path):
    words = c_text.distinct_words(AWKWARD)
    lines = [f"{c_text.comment(name)} const char *const x_{words[name]} = {c_text.string(name)};" for name in AWKWARD]
    built = library(written(tmp_path, "\n".join(lines)))
    assert [ctypes.c_char_p.in_dll(built, f"x_{words[name]}").value.decode() for name in AWKWARD] == AWKWARD
    with pytest.raises(ts.TorsorError, match="4095 bytes"):
        c_text.string("é" * 2048)


def test_names_that_are_identifiers_keep_their_spelling():
    words = c_text.distinct_words(["a-b", "a_b", "a b", "a_b_2", "épaule", "腕", "!"])
    assert list(words.values()) == ["a_b_3", "a_b", "a_b_4", "a_b_2", "epaule", "u8155", "unnamed"]
