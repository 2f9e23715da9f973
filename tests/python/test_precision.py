"""Python's floats are doubles. Each stage takes them at its own precision, or refuses them."""

import re

import numpy as np
import pytest

import headrace as hr

TINY = 1.11e-68
PAIR = np.dtype([("count", "uint8"), ("weight", "float64")], align=True)
NARROW_PAIR = np.dtype([("count", "uint8"), ("weight", "float32")], align=True)
INPUTS = {"wide": np.ones(1), "narrow": np.ones(1, "float32")}


@pytest.fixture(scope="module")
def program(device):
    p = hr.Pipeline()
    wide, narrow = p.input("wide", "float64", rank=1), p.input("narrow", "float32", rank=1)
    shared, weights = p.param("shared", 0.1), p.param("weights", [0.1, TINY])

    def add(name, body, dtype, a, **params):
        p.output(name, p.stage(body, dtype=dtype, params=params, a=a))

    add("gives", "return k;", "float64", narrow, k=TINY)
    add("reads", "return k * 1e68;", "float32", wide, k=TINY)
    add("listed", "return {k[1][0]};", ("float64", 1), narrow, k=[[1, 2], [0.1, 3]])
    add("turned", "return k;", "complex128", narrow, k=complex(0.1, 1e300))
    add("pair", "return {1, k};", PAIR, narrow, k=0.1)
    add("typed", "return k;", "float64", wide, k=np.float32(0.1))
    add("declared", "return k;", "float64", wide, k=p.param("declared", 0.1, "float32"))
    add("filled", "return a(1);", "float64", hr.around(wide, 1, "constant", fill=TINY))
    add("weighted", "return w[1];", "float64", wide, w=weights)
    add("double", "return k;", "float64", wide, k=shared)
    add("single", "return {float(k), float(sizeof(k))};", ("float32", 2), narrow, k=shared)
    return hr.compile(p, device)


def test_a_stage_that_reads_or_gives_doubles_gets_doubles(program):
    results = {name: array.tolist()[0] for name, array in program.run(INPUTS).items()}
    single = float(np.float32(0.1))
    assert results == {
        "gives": TINY,
        "reads": float(np.float32(1.11)),
        "listed": [0.1],
        "turned": complex(0.1, 1e300),
        "pair": (1, 0.1),
        "typed": single,
        "declared": single,
        "filled": TINY,
        "weighted": TINY,
        "double": 0.1,
        "single": [single, 4],
    }


def test_one_parameter_feeds_both_precisions_in_a_run(program):
    given = {"shared": 1 / 3, "weights": [0, 1e300]}
    for results in program.run(INPUTS, **given), next(program.stream([INPUTS], **given)):
        assert results["double"][0] == 1 / 3 and results["weighted"][0] == 1e300
        assert results["single"][0, 0] == np.float32(1 / 3)


def test_infinity_zero_and_the_least_float_are_kept(program):
    for value in np.inf, 0.0, 2.0**-149:
        assert program.run(INPUTS, shared=value)["single"][0, 0] == value


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shared": TINY}, "parameter 'shared' is 1.11e-68, which would become 0 in float32"),
        ({"shared": np.float64(-1e39)}, "'shared' is -1e+39, which would become infinite"),
        ({"shared": 10**39}, "'shared' is 1e+39, which would become infinite"),
        ({"declared": TINY}, "parameter 'declared' is 1.11e-68, which would become 0"),
        ({"weights": np.longdouble("1e-4000")}, "which does not fit"),
        ({"narrow": [1e39]}, "input 'narrow' is 1e+39, which would become infinite"),
    ],
)
def test_a_run_refuses_a_value_that_would_be_lost(program, given, message):
    with pytest.raises(hr.Error, match=re.escape(message)):
        program.run(INPUTS | given)


def single(p, x, value):
    return p.stage("return a();", dtype=float, params={"k": value}, a=x)


def fill(p, dtype, value):
    return hr.at(p.input("other", dtype, rank=1), "constant", fill=value)


LOSSES = {
    "'k' is 1.11e-68, which would become 0 in float32": lambda p, x: single(p, x, TINY),
    "'k' is 1e+39, which would become infinite": lambda p, x: single(p, x, p.param("k", 1e39)),
    "'k' holds 1e-50": lambda p, x: single(p, x, [1, 1e-50]),
    "would become infinite in complex64": lambda p, x: single(p, x, 1e39j),
    "70000, which would become infinite in float16": lambda p, x: p.param("k", 70000, "float16"),
    "fill is 1e-50, which would become 0 in bfloat16": lambda p, x: fill(p, "bfloat16", 1e-50),
    "'weight' of fill is 1e+39": lambda p, x: fill(p, NARROW_PAIR, (1, 1e39)),
    "'count' of fill is 1.5, which does not fit": lambda p, x: fill(p, NARROW_PAIR, (1.5, 1)),
    "the identity is 1e+39": lambda p, x: p.reduce(hr.Operator("return a;", identity=1e39), x),
}


@pytest.mark.parametrize("message", LOSSES)
def test_a_pipeline_refuses_a_value_that_would_be_lost(message):
    p = hr.Pipeline()
    with pytest.raises(hr.Error, match=re.escape(message)):
        LOSSES[message](p, p.input("x", "float32", rank=1))


def test_a_list_that_fits_as_floats_is_not_too_long():
    p = hr.Pipeline()
    field = single(p, p.input("x", "float32", rank=1), p.param("table", [0.5] * 1000))
    assert field.rank == 1
