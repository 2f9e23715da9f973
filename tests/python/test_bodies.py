"""What the text of a stage means: its results, its divisions, its macros and its errors."""

import numpy as np
import pytest

import headrace as hr

BEYOND = np.float32([280.5, -200, 7.9, np.nan, np.inf, -1e30])
AS_UINT8 = [255, 0, 7, 0, 255, 0]
AS_INT8 = [127, -128, 7, 0, 127, -128]


def run(device, x, build, **options):
    p = hr.Pipeline()
    for name, field in build(p, p.input("x", x.dtype, rank=1)).items():
        p.output(name, field)
    return hr.compile(p, device, **options).run(x=x)


def test_a_float_result_saturates(device):
    record = np.dtype([("rgb", "uint8", 2), ("n", "int8"), ("f", "float32")], align=True)
    header = hr.Header.from_text("struct Same { float operator()(auto a) const { return a(); } };")

    def build(p, x):
        mixed = "if (a() == 7.9f) return 263; if (a() > 0) return half(a()); return 1.0 * a();"
        first, second = p.stages("return {a(), a()};", dtypes=["uint8", "int64"], a=x)
        return {
            "mixed": p.stage(mixed, dtype="uint8", a=x),
            "struct": p.stage(header.struct("Same"), dtype="int8", a=x),
            "first": first,
            "second": second,
            "array": p.stage("return {std::max<float>(a(), 1), 257};", dtype=("uint8", 2), a=x),
            "record": p.stage("return {.rgb = {a()}, .n = a(), .f = 0.5};", dtype=record, a=x),
        }

    got = run(device, BEYOND, build)
    assert got["mixed"].tolist() == got["first"].tolist() == AS_UINT8
    assert got["struct"].tolist() == got["record"]["n"].tolist() == AS_INT8
    assert got["second"].tolist() == [280, -200, 7, 0, 2**63 - 1, -(2**63)]
    assert got["array"].tolist() == [[v, 1] for v in [255, 1, 7, 0, 255, 1]]
    assert got["record"]["rgb"].tolist() == [[v, 0] for v in AS_UINT8]
    assert (got["record"]["f"] == 0.5).all()


def test_emitted_items_and_operators_saturate(device):
    def build(p, x):
        items, _ = p.emit("emit(a());", dtype="uint8", capacity=6, a=x)
        total = hr.Operator("return float(a) + b;", identity=0)
        return {"items": items, "total": p.reduce(total, items, dtype="uint8")}

    got = run(device, BEYOND, build)
    assert got["items"].tolist() == AS_UINT8
    assert got["total"] == 255


def test_the_lists_that_a_struct_emits_saturate(device):
    text = "struct Pairs { void operator()(auto emit, auto a) const { emit({a(), -a()}); } };"

    def build(p, x):
        pairs = hr.Header.from_text(text).struct("Pairs")
        return {"y": p.emit(pairs, dtype=("uint8", 2), capacity=2, a=x).items}

    assert run(device, BEYOND[:2], build)["y"].tolist() == [[255, 0], [0, 200]]


def test_a_structs_own_integer_result_saturates(device):
    header = hr.Header.from_text(
        "#include <array>\n#define PAIR {a(), -a()}\n"
        "struct Byte { unsigned char operator()(auto a) const { return a(); } };\n"
        "struct Nest { void operator()(auto to, auto a) const { to({{{a()}, {-a()}}}); } };"
    )

    def build(p, x):
        nested = (("uint8", 1), 2)
        return {
            "byte": p.stage(header.struct("Byte"), dtype="int32", a=x),
            "pair": p.stage("return PAIR;", dtype=("uint8", 2), header=header, a=x),
            "nest": p.emit(header.struct("Nest"), dtype=nested, capacity=6, a=x).items,
        }

    got = run(device, BEYOND, build)
    assert got["byte"].tolist() == AS_UINT8
    assert got["pair"][:2].tolist() == got["nest"][:2, :, 0].tolist() == [[255, 0], [0, 200]]


MEMBERS = """#include <cstdint>
#define REAL float
struct Base { std::uint8_t level = 0; };
template <class T> struct Gain : Base {
  using Wide = double;
  T own = 0; REAL rate = 0; Wide exact = 0; decltype(1.f) hidden = 0;
  double operator()(auto a) const { return a() + own + rate + exact + hidden + level; }
};"""


def gain(p, x, **params):
    struct = hr.Header.from_text(MEMBERS).struct("Gain<float>")
    return {"y": p.stage(struct, dtype="float64", params=params, a=x)}


@pytest.mark.parametrize(
    "params",
    [
        {"own": 1e-68},
        {"rate": 1e68},
        {"hidden": 1e-68},
        {"rate": np.float64(1e-68)},
        {"level": 256},
        {"level": 2.5},
    ],
)
def test_a_value_that_a_structs_member_cannot_hold_is_refused(device, params):
    with pytest.raises(hr.Error, match=f"parameter '{next(iter(params))}'"):
        run(device, np.zeros(1), lambda p, x: gain(p, x, **params))


def test_a_runs_values_must_fit_a_structs_members_too(device):
    p = hr.Pipeline()
    params = {"exact": 1e-68, "rate": p.param("rate", 0.0), "level": p.param("level", 0)}
    p.output("y", gain(p, p.input("x", "float64", rank=1), **params)["y"])
    program = hr.compile(p, device)
    assert program.run(x=np.zeros(1))["y"][0] == 1e-68
    assert program.run(x=np.zeros(1), rate=0.5, level=255)["y"][0] == 255.5
    for wrong in ({"rate": 1e-68}, {"level": -1}):
        with pytest.raises(hr.Error, match="parameter"):
            program.run(x=np.zeros(1), **wrong)


def test_integer_division_is_numpys_where_c_has_none(device):
    least = -(2**31)

    def build(p, x):
        body = "int n = a(); n %= a(1); return {a() / a(1), n};"
        return {"y": p.stage(body, dtype=("int32", 2), a=hr.around(x, 1))}

    got = run(device, np.int32([7, 0, least, -1, 17, 5]), build, checked=True)
    assert got["y"].tolist() == [[0, 0], [0, 0], [least, 0], [0, -1], [3, 2], [1, 0]]


FLOAT_DIVISIONS = """
#include <array>
#include <complex>
struct Pair {
  float x, y;
  Pair operator/(float by) const { return {x / by, y / by}; }
  Pair& operator/=(float by) { return *this = *this / by; }
};
constexpr float ratio(auto... each) { return (... / each); }
struct Forms {
  std::array<double, 10> operator()(auto a, auto b) const {
    constexpr float kHalf = ratio(4.F, 2.F, 4);
    float assigned = a();
    int whole = 100;
    Pair pair{a(), 1};
    assigned /= b();
    whole /= a();
    pair /= b();
    return {a() / b(), assigned, pair.x, (Pair{1, a()} / b()).y, ratio(a(), b()), double(a()) / b(),
            (std::complex<float>(a(), 0) / b()).real(), a() / (whole - 11), double(whole), kHalf};
  }
};
"""


def test_float_division_is_plain_in_every_form(device):
    def build(p, x):
        forms = hr.Header.from_text(FLOAT_DIVISIONS).struct("Forms")
        divisor = p.stage("return a() - 4;", dtype="float32", a=x)
        return {"y": p.stage(forms, dtype=("float64", 10), a=x, b=divisor)}

    third = np.float32(7) / np.float32(3)
    expected = [*[third] * 5, 7 / 3, third, third, 14, 0.5]
    assert run(device, np.float32([7]), build)["y"].tolist() == [expected]


def test_fused_stages_run_their_own_code(device):
    def build(p, x):
        for gain in (4, 5):
            header = hr.Header.from_text(
                f"#ifndef GAIN\n#define GAIN\nnamespace v{gain} {{ constexpr int k = {gain}; }}\n"
                f"using namespace v{gain};\n"
                "struct Gain { int operator()(auto a) const { return a() * k; } };\n#endif\n"
            )
            x = p.stage(header.struct("Gain"), dtype="int32", a=x)
        x = p.stage("#undef M_PI\n#define M_PI 10\nreturn a() * M_PI;", dtype="int32", a=x)
        return {"y": p.stage("return a() * M_PI;", dtype="int32", a=x)}

    assert run(device, np.int32([1]), build)["y"].tolist() == [628]


@pytest.mark.parametrize(
    ("body", "first_line", "way_out"),
    [
        ("return std::max(a(), 0.5);", "max", "0.5f"),
        ("return a + 1;", "a read", "a()"),
        ("float s;\nfor (int i = 0; i < 3; ++i) s += a();\nreturn s;", "line 2", "= 0"),
    ],
)
def test_a_compile_error_is_short_and_shows_the_way_out(device, body, first_line, way_out):
    with pytest.raises(hr.CompileError) as raised:
        run(device, BEYOND, lambda p, x: {"y": p.stage(body, dtype="int32", a=x)})
    message = str(raised.value)
    lines = message.splitlines()
    assert "test_bodies.py" in lines[0]
    assert first_line in lines[0]
    assert way_out in lines[-1]
    assert len(message.replace(__file__, "")) < 500
    assert "headrace" not in message.replace(__file__, "").lower()
