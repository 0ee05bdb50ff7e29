import math
import random
import re

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from scripts.capi import Layout
from support import FLOATS, Buffer, assert_same_bits, assert_within_ulps, each, fails, normal
from support.elementwise import LAYOUTS
from support.rows import ROWS

F32, F64, BF16, I64 = torch.float32, torch.float64, torch.bfloat16, torch.int64


def run(device, text, outputs, inputs, **scalars):
    layouts = [{name: buffer.layout for name, buffer in group.items()} for group in (outputs, inputs)]
    expression = capi.Expression(device.handle, text, *layouts, list(scalars))
    device.execute(expression, list(outputs.values()), list(inputs.values()), list(scalars.values()))


def evaluate(device, text, dtype, **values):
    """The result of an expression of one-dimensional tensors, as a list."""
    inputs = {name: Buffer.of(value) for name, value in values.items() if torch.is_tensor(value)}
    y = Buffer(dtype, next(iter(inputs.values())).shape)
    run(device, f"y = {text}", {"y": y}, inputs, **{k: v for k, v in values.items() if k not in inputs})
    return y.read().tolist()


@each(LAYOUTS, [BF16, F32])
def test_layouts(device, case, dtype):
    x, y = case.input_and_output(dtype)
    b, positive = Buffer(torch.float16, case.shape[-1:], values=normal()), Buffer(torch.bool, case.shape)
    t = 0.5 * x.double() + b.double()
    run(
        device,
        "t = a * x + b; y = t * sigmoid(t); positive = t > 0",
        {"y": y, "positive": positive},
        {"x": x, "b": b},
        a=0.5,
    )
    assert_within_ulps(y, t * t.sigmoid(), 12, scale=0)
    assert_same_bits(positive, t > 0)


@each(ROWS, [BF16, F32])
def test_a_norm_with_its_statistic(device, case, dtype):
    x, y = case.input_and_output(dtype)
    w, square = Buffer(dtype, case.shape[-1:], values=normal()), Buffer(F32, (*case.shape[:-1], 1))
    mean = x.double().square().mean(-1, keepdim=True)
    want = x.double() * (mean + 1e-5).rsqrt() * (1 + w.double())
    run(
        device,
        "square = mean(x * x); y = x * rsqrt(square + eps) * (1 + w)",
        {"y": y, "square": square},
        {"x": x, "w": w},
        eps=1e-5,
    )
    assert_within_ulps(y, want, 16, scale=0)
    assert_within_ulps(square, mean, 16)


@pytest.mark.parametrize("padding", [0, 1, 8])
def test_rows_that_start_at_every_place_in_a_pack(main_device, padding):
    for width in range(1, 60, 2):
        x, y = Buffer(BF16, (8, width), (width + padding, 1), values=normal()), Buffer(BF16, (8, width))
        w = Buffer(BF16, (width,), values=normal())
        run(main_device, "y = (x - max(x)) * w", {"y": y}, {"x": x, "w": w})
        assert_within_ulps(y, (x.double() - x.double().amax(-1, keepdim=True)) * w.double(), 4, scale=0)


@pytest.mark.parametrize("width", [2, 2049])
def test_an_output_that_is_also_reduced(device, width):
    x = Buffer.of(torch.randint(8, (3, width)).float())
    y, s = Buffer(F32, (3, width), (width + 300, 1)), Buffer(F32, (3, 1))
    run(device, "y = x * x; s = sum(y)", {"y": y, "s": s}, {"x": x})
    assert_same_bits(y, x.read() ** 2)
    assert_same_bits(s, (x.read() ** 2).sum(1, keepdim=True))


@each(dtypes=FLOATS)
def test_a_softmax_takes_three_passes(device, dtype):
    x, y = Buffer(dtype, (3, 5, 1001), values=normal(-50, 1)), Buffer(dtype, (3, 5, 1001))
    heat = Buffer.of(torch.tensor([[0.5], [1], [2], [4], [8]]))
    run(device, "z = x / heat\r\ne = exp(z -\n max(z))\r\ny = e / sum(e)\r\n", {"y": y}, {"x": x, "heat": heat})
    assert_within_ulps(y, torch.softmax(x.double() / heat.double(), -1), 32, scale=0)


@pytest.mark.parametrize("shape", [(3, 360, 24), (1, 1021, 7), (2, 4096, 3), (5, 128, 100)], ids=str)
def test_short_rows_beside_inputs_that_repeat(cpu, shape):
    x = Buffer(F32, shape, values=normal())
    scale = Buffer(BF16, (shape[0], 1, shape[2]), (-2 * shape[2], 0, 2), values=normal())
    shift, item = Buffer.of(torch.randint(9, shape[2:], dtype=torch.int8)), Buffer.of(torch.randn(shape[0], 1, 1))
    want = x.read() * scale.read() + shift.read() - item.read()
    run(cpu, "y = x * scale + shift - item", {"y": x}, {"x": x, "scale": scale, "shift": shift, "item": item})
    assert_same_bits(x, want)


def test_inputs_broadcast_by_shape_and_outputs_swap(device):
    a, b = Buffer.of(torch.randn(40, 1)), Buffer.of(torch.randn(3, 1, 1))
    y = Buffer(F32, (3, 40, 1))
    run(device, "y = a - b", {"y": y}, {"a": a, "b": b})
    assert_same_bits(y, a.read() - b.read())
    a, b = Buffer.of(torch.zeros(999)), Buffer.of(torch.ones(999))
    run(device, "p = b; q = a", {"p": a, "q": b}, {"a": a, "b": b})
    assert (a.read() - b.read() == 1).all()


BIG = 2**62 + 1
TYPES = [
    ("x + 1", I64, {"x": torch.tensor([BIG, -3])}, [BIG + 1, -2]),
    ("x * x - abs(-x)", I64, {"x": torch.tensor([-100, 7], dtype=torch.int8)}, [9900, 42]),
    ("mul(relu(x), 1) + clip(x, -2, x + 1)", I64, {"x": torch.tensor([2**40 + 1, -3])}, [2**41 + 2, -2]),
    ("x / 2", F32, {"x": torch.tensor([3], dtype=torch.int32)}, [1.5]),
    ("x + x", torch.uint8, {"x": torch.tensor([True, False])}, [2, 0]),
    ("x * 0.1 * s", F64, {"x": torch.tensor([1], dtype=F64), "s": 0.3}, [0.1 * 0.3]),
    ("x * 0.1", F64, {"x": torch.tensor([1.0])}, [torch.tensor(0.1).item()]),
    ("x == 0.1", torch.bool, {"x": torch.tensor([0.1, 0.2])}, [True, False]),
    (
        "x > 0 && x <= 2 || !x",
        torch.bool,
        {"x": torch.tensor([-1, 0, 2, 3, math.nan])},
        [False, True, True, False, False],
    ),
    ("where(c, x, 5)", I64, {"c": torch.tensor([1e-300, 0], dtype=F64), "x": torch.tensor([BIG, BIG])}, [BIG, 5]),
    ("bf16(x) - f16(x)", F32, {"x": torch.tensor([1 + 2**-9])}, [-(2**-9)]),
    ("i64(x)", I64, {"x": torch.tensor([-1.9, math.nan, math.inf])}, [-1, 0, 2**63 - 1]),
    ("i32(x) + bool(x)", F64, {"x": torch.tensor([2**32 + 5, 0])}, [6, 0]),
    ("x", BF16, {"x": torch.tensor([257, 259], dtype=torch.uint16)}, [256, 260]),
    ("x - max(x) + sum(x > 0)", I64, {"x": torch.tensor([-5, -BIG, -7])}, [0, 5 - BIG, -2]),
    ("max(x) != max(x) && maximum(x, 0) != 0", torch.bool, {"x": torch.tensor([-1, math.nan, 1])}, [False, True, True]),
    ("x == 3", F64, {"x": torch.tensor([3, BIG])}, [1, 0]),
    ("floor(x) + floor_divide(x, -2)", I64, {"x": torch.tensor([BIG, -3])}, [BIG + BIG // -2, -2]),
    ("bitwise_right_shift(x, 3)", I64, {"x": torch.tensor([-100, 17], dtype=torch.int8)}, [-13, 2]),
    ("softsign(x)", F32, {"x": torch.tensor([3], dtype=torch.int32)}, [0.75]),
    ("addcmul(1, x, x, s)", F32, {"x": torch.tensor([3.0]), "s": 0.5}, [5.5]),
    ("x + s", I64, {"x": torch.tensor([2**24 + 1]), "s": 2.0}, [2**24 + 3]),
    ("x + s", I64, {"x": torch.tensor([1], dtype=torch.int8), "s": 2.0**40}, [2**40 + 1]),
    ("x == s", torch.bool, {"x": torch.tensor([2**24, 2**24 + 1]), "s": 2.0**24}, [True, False]),
    ("x / 3 + mean(x)", F64, {"x": torch.tensor([2**24 + 1])}, [(2**24 + 1) / 3 + 2**24 + 1]),
    ("where(x > 0, 0.1, s)", F64, {"x": torch.tensor([1.0, -1]), "s": 0.3}, [0.1, 0.3]),
    ("x * (1 - s)", F32, {"x": torch.tensor([1.0]), "s": 1 - 2.0**-30}, [2.0**-30]),
    ("(x + # a comment ) ;\n 1) # y = 0\ny = y * 2 #", F32, {"x": torch.tensor([1.0])}, [4]),
    ("min(x) + 0 * x", I64, {"x": torch.tensor([5, -(2**63), BIG])}, [-(2**63)] * 3),
    ("x - min(x) + min(x > 0)", F32, {"x": torch.tensor([3.0, 1.5, 2])}, [2.5, 1, 1.5]),
    ("min(x) != min(x) && x > 0", torch.bool, {"x": torch.tensor([-1, math.nan, 1])}, [False, False, True]),
    ("round(x) + ceil(x) - trunc(x) + sign(x) + bitwise_not(x)", I64, {"x": torch.tensor([BIG, -3, 0])}, [0, -2, -1]),
    (
        "remainder(x, n)",
        I64,
        {"x": torch.tensor([BIG, -7, -(2**63), -7]), "n": torch.tensor([-3, 3, -1, 0])},
        [-1, 2, 0, -7],
    ),
    (
        "pow(x, n)",
        I64,
        {"x": torch.tensor([3, -2, 0, -1, -1, 2]), "n": torch.tensor([39, 3, 0, -3, -4, -1])},
        [3**39, -8, 1, -1, 1, 0],
    ),
    ("+".join(["x"] * 300), F32, {"x": torch.tensor([2.0])}, [600]),
]


@pytest.mark.parametrize(("text", "dtype", "values", "want"), TYPES, ids=[row[0][:40] for row in TYPES])
def test_types(device, text, dtype, values, want):
    assert evaluate(device, text, dtype, **values) == want


@pytest.mark.filterwarnings("ignore:invalid value")
@each(dtypes=[F32, F64])
def test_functions_of_mathematics(device, dtype):
    edges = [0, -0.0, 0.5, 1.5, -2.5, 1e-20, 2**23 + 1, -1e30, math.inf, -math.inf, math.nan]
    x = Buffer.of(torch.cat([torch.tensor(edges, dtype=dtype), torch.randn(999, dtype=dtype) * 20]))
    b = Buffer.of(torch.cat([torch.tensor([2, -3] * 50, dtype=dtype), torch.randn(910, dtype=dtype) * 3]))
    exact = {name: getattr(torch, name)(x.double()) for name in ("round", "ceil", "trunc", "sign")}
    rounded = {name: getattr(torch, name)(x.double()) for name in ("sin", "cos", "expm1")}
    binary = {"pow": x.double() ** b.double(), "remainder": torch.from_numpy(x.double().numpy() % b.double().numpy())}
    outputs = {name: Buffer(dtype, x.shape) for name in exact | rounded | binary}
    text = ";".join(f"{name} = {name}({'x, b' if name in binary else 'x'})" for name in outputs)
    run(device, text, outputs, {"x": x, "b": b})
    for name, want in (exact | rounded | binary).items():
        assert_within_ulps(outputs[name], want, 0 if name in exact else 4)


def test_positions_need_no_memory(device):
    y, w = Buffer(I64, (3, 700)), Buffer.of(torch.arange(700))
    positions = {"i:iota": Layout(I64, (3, 1), (5, 0)), "j:iota": Layout(I64, (700,))}
    expression = capi.Expression(device.handle, "y = i * w - j", {"y": y.layout}, positions | {"w": w.layout}, [])
    device.execute(expression, [y], [None, None, w], [])
    assert_same_bits(y, (5 * torch.arange(3)[:, None] - 1) * torch.arange(700))
    with fails("BAD_TENSOR_DTYPE", "i:iota is F32"):
        capi.Expression(device.handle, "y = i", {"y": y.layout}, {"i:iota": Layout(F32, (700,))}, [])


def test_integer_scalars_are_exact(device):
    x, y = Buffer.of(torch.tensor([BIG, -3])), Buffer(I64, (2,))
    text = "y = bitwise_right_shift(x, n) + n * i64(s * 2)"
    run(device, text, {"y": y}, {"x": x}, **{"n:i64": 1, "s": 1.5})
    assert y.read().tolist() == [BIG // 2 + 3, 1]


@pytest.mark.parametrize("value", [0.5, math.nan, 2.0**63])
def test_an_integer_scalar_must_be_whole(cpu, value):
    with fails("BAD_PARAM", "which is not a 64-bit integer"):
        run(cpu, "y = x + n", {"y": Buffer(I64, (1,))}, {"x": Buffer(I64, (1,))}, **{"n:i64": value})


@pytest.mark.parametrize("width", [24, 136, 520, 1032, 2600, 8192, 8196, 8209, 16384, 16388, 16401])
def test_rows_with_any_number_of_threads(main_device, width):
    x, y = Buffer.of(torch.randint(-9, -1, (5, width)).float()), Buffer(F32, (5, width))
    run(main_device, "y = x - max(x) + sum(x)", {"y": y}, {"x": x})
    assert_same_bits(y, x.read() - x.read().amax(1, keepdim=True) + x.read().sum(1, keepdim=True))


# Each keeps values near 1 and is continuous, so that rounding is not magnified.
FORMS = {
    "({} + {})": torch.add,
    "sub({}, {})": torch.sub,
    "({} * tanh({}))": lambda a, b: a * b.tanh(),
    "({} / (2 + abs({})))": lambda a, b: a / (2 + b.abs()),
    "minimum({}, -{})": lambda a, b: torch.minimum(a, -b),
    "where(c >= 2, {}, {})": None,
    "swiglu(tanh({}), {})": lambda a, b: a.tanh() * F.silu(b),
    "gelu({})": F.gelu,
    "gelutanh({})": lambda a: F.gelu(a, approximate="tanh"),
    "silu({})": F.silu,
    "log(1 + exp(-abs({})))": lambda a: (1 + (-a.abs()).exp()).log(),
    "sqrt(1.5 + sigmoid({}))": lambda a: (1.5 + a.sigmoid()).sqrt(),
    "softplus({}, 2, 20)": lambda a: F.softplus(a, 2),
    "lerp({}, erf({}), s)": lambda a, b: a + 0.3 * (b.erf() - a),
    "hardtanh({}, -1, 1.25)": lambda a: a.clamp(-1, 1.25),
    "mean({})": lambda a: a.mean(-1, keepdim=True),
    "max({})": lambda a: a.amax(-1, keepdim=True),
}


def random_expression(rng, leaves, depth):
    if depth == 0:
        return rng.choice(list(leaves.items()))
    form, function = rng.choice(list(FORMS.items()))
    texts, values = zip(
        *(random_expression(rng, leaves, rng.randrange(depth)) for _ in range(form.count("{}"))), strict=True
    )
    return form.format(*texts), function(*values) if function else torch.where(leaves["c"] >= 2, *values)


@pytest.mark.parametrize("seed", range(40))
def test_random_expressions(main_device, seed):
    if main_device.offline and seed >= 12:
        pytest.skip("a few are enough to show that they compile")
    rng = random.Random(seed)
    shape = (rng.choice([1, 3]), rng.choice([2, 9]), rng.choice([1, 5, 64, 1003]))
    inputs = {
        name: Buffer(
            rng.choice(FLOATS),
            [rng.choice([n, n, n, 1]) for n in shape][rng.randrange(3) :],
            values=normal(),
            offset=rng.randrange(2),
        )
        for name in "ab"
    }
    inputs["c"] = Buffer.of(torch.randint(4, shape, dtype=rng.choice([torch.uint8, torch.int32, I64])))
    leaves = {name: buffer.double() for name, buffer in inputs.items()}
    leaves |= {"s": torch.tensor([0.3], dtype=F64), "1.25": torch.tensor([1.25], dtype=F64)}
    text, want = random_expression(rng, leaves, 6)
    y = Buffer(F32, shape)
    run(main_device, f"y = {text}", {"y": y}, inputs, s=0.3)
    assert_within_ulps(y, want.expand(shape), 32, scale=2)


@pytest.mark.parametrize("seed", range(60))
def test_the_cpu_rounds_every_step_of_plain_arithmetic(cpu, seed):
    """These steps are joined into chains. Values are reused, rounded on the way, and written over an input."""
    rng = random.Random(seed)
    shape = (900, 4099) if seed % 20 == 0 else (3, rng.choice([1, 31, 700, 5000]))  # The first is streamed.
    dtypes = [F32] if seed % 20 == 0 else [F32, BF16, torch.float16]
    inputs = {
        name: Buffer(rng.choice(dtypes), size, values=normal(), offset=rng.randrange(2))
        for name, size in {"a": shape, "b": shape, "row": shape[1:], "column": (shape[0], 1)}.items()
    }
    values = {name: buffer.read().float() for name, buffer in inputs.items()} | {"s": torch.tensor(0.3)}
    functions = {
        "bf16": lambda t: t.bfloat16().float(),
        "f16": lambda t: t.half().float(),
        "max": lambda t: t.amax(-1, keepdim=True),
        "abs": torch.abs,
    }
    lines, last = [], "a"
    for i in range(rng.randrange(1, 9)):
        x, y = rng.sample([last, rng.choice(list(values))], 2)
        text = rng.choice(
            [f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{last} * {last}", f"{rng.choice(list(functions))}({last})"]
        )
        last = f"t{i}"
        values[last] = eval(text, dict(functions), values)
        lines.append(f"{last} = {text}")
    wanted = {"y": last} | ({"z": rng.choice(list(values))} if seed % 3 == 1 else {})
    outputs = {name: Buffer(rng.choice(dtypes), shape, offset=1) for name in wanted}
    if seed % 5 < 2:  # An earlier pass then needs the value too.
        values["top"], wanted["m"] = functions["max"](values[last].expand(shape)), "top"
        lines.append(f"top = max({last})")
        outputs["m"] = Buffer(F32, (shape[0], 1))
    if seed % 4 == 3:
        outputs["y"] = inputs["a"]
    run(cpu, ";".join(lines + [f"{name} = {value}" for name, value in wanted.items()]), outputs, inputs, s=0.3)
    for name, output in outputs.items():
        want = values[wanted[name]].expand(output.shape).to(output.dtype)
        torch.testing.assert_close(output.read(), want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("call", ["{}(t, b)", "{}(b, t)", "{}(t, s)", "{}(s, t)", "{}(t, t)"])
@pytest.mark.parametrize("name", ["minimum", "maximum"])
def test_extremes_within_plain_arithmetic(cpu, name, call):
    a, b = torch.randn(2, 301)
    a[::7], b[::5] = math.nan, math.nan
    text = call.format(name) + " - t"
    y = Buffer(F32, a.shape)
    run(cpu, f"t = a * 2; y = {text}", {"y": y}, {"a": Buffer.of(a), "b": Buffer.of(b)}, s=0.5)
    want = eval(text, {name: getattr(torch, name), "t": a * 2, "b": b, "s": torch.tensor(0.5)})
    torch.testing.assert_close(y.read(), want, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("function", [torch.sigmoid, F.silu])
def test_gates_within_plain_arithmetic(cpu, function):
    x, y = Buffer(F32, (301,), values=normal(0, 8)), Buffer(F32, (301,))
    run(cpu, f"t = x * 2; y = {function.__name__}(t) * t", {"y": y}, {"x": x})
    assert_within_ulps(y, function(x.double() * 2) * x.double() * 2, 4)


def create(device, text, y=(2, 3), x=(2, 3)):
    return capi.Expression(device.handle, text, {"y": Layout(F32, y)}, {"x": Layout(F32, x)}, ["s"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y = x +", "line 1, column 8: expected a value, found the end of the line"),
        ("t = x\ny = t * q", "line 2, column 9: q is not an input"),
        ("y = y", "column 5: y is not an input"),
        ("y = (x", "column 7: expected ')'"),
        ("y = x x", "column 7: expected an operator or ';', found 'x'"),
        ("y = 0 < x < 1", "column 11: expected an operator"),
        ("y = x \N{MINUS SIGN} 1", "column 7: expected an operator or ';', found a character that is not"),
        ("y = foo(x)", "column 5: there is no function foo"),
        ("y = max(x, 0)", "max takes 1 argument, not 2; for two there is maximum"),
        ("y = 99999999999999999999", "column 5: this number is out of range"),
        ("x = 1", "column 1: x is an input"),
        ("t = x", "never assigns the output y"),
        ("y = " + "(" * 65 + "x" + ")" * 65, "column 69: the expression is nested more than 64 levels"),
        ("y = " + "-" * 65 + "x", "nested more than 64 levels"),
        ("y = x" + " " * 4092, "longer than 4096 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_give_the_place(main_device, text, message):
    with fails("BAD_PARAM", message):
        create(main_device, text)


@pytest.mark.parametrize(
    ("name", "want"),
    [
        ("bitwise_and", [0, 62, 64, -3]),
        ("bitwise_or", [7, -1, 2**40 + 64, -1]),
        ("bitwise_xor", [7, -63, 2**40, 2]),
        ("bitwise_left_shift", [20, 0, 0, 0]),
    ],
)
def test_bit_operations(device, name, want):
    a, b = torch.tensor([5, -2, 2**40 + 64, -3]), torch.tensor([2, 63, 64, -1])
    assert evaluate(device, f"{name}(a, b)", torch.int64, a=a, b=b) == want


def test_every_formula_without_parameters_is_a_function(main_device):
    """In one expression, so that their names are also shown not to collide."""
    lines = ["y = 0"]
    sources = capi.REPOSITORY / "src/infiniop"
    formulas = {path.parent.name: path for path in sources.glob("ops/*/formula.h")}
    formulas |= {path.name.split("-")[0]: path for path in sources.glob("elementwise/formulas/operators/*.h")}
    for name, path in sorted(formulas.items()):
        if re.search(r"^    (bool|int|float|double) \w", path.read_text(), re.MULTILINE):
            continue  # It has parameters.
        operands = re.search(r"operator\(\)\(([^)]*)", path.read_text())[1].count("V ")
        lines.append(f"y = y + {name}({', '.join(['i32(x)'] * operands)})")
    assert len(lines) > 40
    create(main_device, ";".join(lines))


def test_refuses_bad_operands(main_device):
    with fails("BAD_TENSOR_SHAPE", "x is [4], which does not broadcast with [2, 3]"):
        create(main_device, "y = x", x=(4,))
    with fails("BAD_TENSOR_SHAPE", "y is [2, 1], but the operands broadcast to [2, 3]"):
        create(main_device, "y = x - mean(x)", y=(2, 1))
    with fails("BAD_TENSOR_SHAPE", "the last axis is empty"):
        create(main_device, "y = max(x)", y=(2, 1), x=(2, 0))
    with fails("BAD_TENSOR_DTYPE", "bitwise_right_shift takes only integers"):
        create(main_device, "y = bitwise_right_shift(x, 1)")
    one = Layout(F32, (1,))
    with fails("BAD_TENSOR_DTYPE", "x is C64"):
        capi.Expression(main_device.handle, "y = x", {"y": one}, {"x": Layout(torch.complex64, (1,))})
    with fails("BAD_PARAM", "the limit is 16 tensors"):
        capi.Expression(main_device.handle, "y = 1", {"y": one}, {f"x{i}": one for i in range(16)})
    with fails("BAD_PARAM", "two operands are named y"):
        capi.Expression(main_device.handle, "y = 1", {"y": one}, {"y": one})
    with fails("BAD_PARAM", '"a b" is not a name'):
        capi.Expression(main_device.handle, "y = 1", {"y": one}, {"a b": one})


def test_fuzzed_text_runs_or_is_refused_with_a_reason(cpu):
    rng = random.Random(0)
    valid = [
        "\N{BYTE ORDER MARK}y = x",
        "t = s * x + 1.5e3; y = where(t >= 0 && !x, mean(t), i32(x) / -2)",
        "y = f16(max(x)) == sum(3)",
    ]
    pieces = [*"()+-*/<>=!&|,;.\n xys019e\xff", "sum(", "bool(", "i64(", "f64(", "inf", "where(", "1e999"]
    x, y, accepted = torch.randn(2, 3), torch.empty(2, 3), 0
    for _ in range(20_000):
        text = rng.choice(valid)
        for _ in range(rng.randrange(4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(3) :]
        try:
            capi.TorchOperator(cpu.handle, "Fused", [y, x], [text, "y", "x", "s"], [2])()
            accepted += 1
        except capi.InfiniError as error:
            refusal = error
            assert refusal.status == "BAD_PARAM"
            assert "column" in refusal.message or "never assigns" in refusal.message
    assert 5000 < accepted < 15_000


def test_a_sum_over_more_tiles_than_are_listed_at_once(main_device):
    x, y = Buffer.of(torch.randint(100, (2, 2_200_000))), Buffer(I64, (2, 1))
    run(main_device, "y = sum(x)", {"y": y}, {"x": x})
    assert_same_bits(y, x.read().sum(-1, keepdim=True))
