"""The elementwise functions against PyTorch's, on what the Python layer adds: names, broadcasting and promotion."""

from functools import partial

import numpy
import pytest
import torch
import torch.nn.functional as F

import infiniop
from support import calls

same_call = partial(calls.same_call, equal_nan=True)  # Random inputs leave the domains of some functions.

MATHEMATICS = [
    "acos",
    "asin",
    "asinh",
    "atanh",
    "digamma",
    "erf",
    "erfc",
    "erfinv",
    "floor",
    "log10",
    "log1p",
    "reciprocal",
    "sigmoid",
    "sinh",
    "tan",
]
ACTIVATIONS = ["hardswish", "hardtanh", "relu", "relu6", "selu"]
BINARY = ["eq", "float_power", "floor_divide", "fmin", "fmod", "hypot", "logaddexp", "logaddexp2"]


@pytest.mark.parametrize("name", [*MATHEMATICS, "softsign", "tanhshrink"])
def test_unary_functions_take_floats_and_integers(random, name):
    same_call(name, random(5, 7).t())
    same_call(name, (random(9) * 3).long())


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_work_in_place(random, name):
    x = random(5, 7) * 5
    same_call(name, x)
    want = getattr(F, name)(x)
    assert getattr(infiniop, name)(x, inplace=True) is x
    torch.testing.assert_close(x, want)


def test_powers_and_quotients_of_numbers(random):
    x, whole = random(5, 7).abs().t() + 0.1, (random(9) * 30).int()
    for exponent in (2, 3, 0.5, -0.5, -1, -2, 0, 7, 1.7):
        same_call("pow", x, exponent)
        same_call("pow", x.bfloat16(), exponent)
    same_call("pow", whole, 5)
    same_call("pow", whole, 2.0)
    same_call("pow", 10000.0, x)
    same_call("div", whole, -7, rounding_mode="trunc")
    same_call("remainder", whole, -7)
    same_call("where", x > 1, x, -torch.inf)
    same_call("where", whole > 0, 1, whole)


def test_arange_returns_the_library_that_it_is_shown(real_device):
    like = torch.empty(0, device=real_device.torch)
    assert torch.equal(infiniop.arange(2**60, 2**60 + 9, 4, like=like), torch.arange(3).to(like.device) * 4 + 2**60)
    assert infiniop.arange(1, 0, -0.25, out=like.new_empty(8)[::2]).tolist() == [1, 0.75, 0.5, 0.25]
    assert infiniop.arange(3, dtype=numpy.int16).dtype == numpy.int16
    with pytest.raises(TypeError, match="out, like or a dtype"):
        infiniop.arange(3)
    with pytest.raises(infiniop.Error, match="step is 0"):
        infiniop.arange(0, 3, 0, like=like)


def test_activations_with_settings(random):
    x = random(2, 3, 3)
    same_call("hardtanh", x, -0.5, 0.25)
    same_call("softplus", x)
    same_call("softplus", x, beta=2, threshold=1)
    same_call("prelu", x, random(3))
    torch.testing.assert_close(infiniop.quickgelu(x), x * torch.sigmoid(1.702 * x))


@pytest.mark.parametrize("name", BINARY)
def test_binary_functions_broadcast_and_promote(random, name):
    same_call(name, random(3, 1, 7), random(5, 1))
    same_call(name, random(7).half(), random(7))


def test_numbers_stand_for_arrays(random):
    x = random(4, 6)
    for name in ("float_power", "floor_divide", "fmod"):
        same_call(name, x, 0.75)
    same_call("eq", torch.full_like(x, 0.1).half(), 0.1)
    same_call("lerp", x, random(6), 0.3)
    same_call("lerp", x, random(6), random(4, 1))
    same_call("addcmul", x, random(6), random(4, 1))
    same_call("addcmul", x, x, x, value=-0.3)
    for bounds in [(-0.5, 0.5), (None, 0.5), (0.5, None), (random(6), random(4, 1))]:
        same_call("clip", x, *bounds)


def test_integers_stay_exact(random):
    x = (random(30).double() * 2**60).long() | 1
    counts = torch.arange(30, device=x.device)
    for name, other in [("bitwise_right_shift", counts), ("floor_divide", -1 - counts), ("fmin", x.flip(0))]:
        same_call(name, x, other)
        same_call(name, x, other.short())
    same_call("bitwise_right_shift", x.to(torch.uint8), 3)
    same_call("eq", x, x[0].item())
    same_call("clip", x, -(2**59) - 1, 2**59 + 1)
    same_call("addcmul", x, counts, counts, value=3)
    same_call("ldexp", random(30), counts)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda x: infiniop.bitwise_right_shift(x, 1), "does not take float32"),
        (lambda x: infiniop.fmod(x > 0, True), "does not take bool"),
        (lambda x: infiniop.lerp(x.long(), x.long(), 0.5), "does not take int64"),
        (lambda x: infiniop.addcmul(*[x.long()] * 3, value=0.5), "value must be an integer"),
        (lambda x: infiniop.clip(x), "needs min or max"),
        (lambda x: infiniop.hypot(x, x[:2]), "do not broadcast"),
    ],
)
def test_refusals(random, call, reason):
    with pytest.raises(infiniop.Error, match=reason):
        call(random(3))


def test_arithmetic_is_in_the_promoted_type(real_device):
    def on_device(value, dtype):
        return torch.tensor(value, dtype=dtype, device=real_device.torch)

    zero, tenth, large = on_device([0], torch.float64), on_device([0.1], torch.float32), on_device([2**24 + 1], None)
    assert infiniop.add(zero, large, alpha=1).item() == infiniop.mul(large, large // large).item() == 2**24 + 1
    assert infiniop.sub(zero, tenth, alpha=0.1).item() == -0.1 * tenth.item()
    assert infiniop.addcmul(zero, tenth, tenth).item() == tenth.item() ** 2
    assert infiniop.eq(tenth, on_device(0.1, torch.float64)).item()
