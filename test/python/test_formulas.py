"""The elementwise functions against PyTorch's, on what the Python layer adds: names, broadcasting and promotion."""

import pytest
import torch
import torch.nn.functional as F

import infiniop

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


@pytest.fixture
def random(real_device):
    return lambda *shape: torch.randn(shape, device=real_device.torch)


def assert_agrees(name, *arguments, **options):
    want = (getattr(torch, name, None) or getattr(F, name))(*arguments, **options)
    function, out = getattr(infiniop, name), torch.empty_like(want)
    assert function(*arguments, **options, out=out) is out
    torch.testing.assert_close((function(*arguments, **options), out), (want, want), equal_nan=True)


@pytest.mark.parametrize("name", [*MATHEMATICS, "softsign", "tanhshrink"])
def test_unary_functions_take_floats_and_integers(random, name):
    assert_agrees(name, random(5, 7).t())
    assert_agrees(name, (random(9) * 3).long())


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_work_in_place(random, name):
    x = random(5, 7) * 5
    assert_agrees(name, x)
    want = getattr(F, name)(x)
    assert getattr(infiniop, name)(x, inplace=True) is x
    torch.testing.assert_close(x, want)


def test_activations_with_settings(random):
    x = random(2, 3, 3)
    assert_agrees("hardtanh", x, -0.5, 0.25)
    assert_agrees("softplus", x)
    assert_agrees("softplus", x, beta=2, threshold=1)
    assert_agrees("prelu", x, random(3))
    torch.testing.assert_close(infiniop.quickgelu(x), x * torch.sigmoid(1.702 * x))


@pytest.mark.parametrize("name", BINARY)
def test_binary_functions_broadcast_and_promote(random, name):
    assert_agrees(name, random(3, 1, 7), random(5, 1))
    assert_agrees(name, random(7).half(), random(7))


def test_numbers_stand_for_arrays(random):
    x = random(4, 6)
    for name in ("float_power", "floor_divide", "fmod"):
        assert_agrees(name, x, 0.75)
    assert_agrees("eq", torch.full_like(x, 0.1).half(), 0.1)
    assert_agrees("lerp", x, random(6), 0.3)
    assert_agrees("lerp", x, random(6), random(4, 1))
    assert_agrees("addcmul", x, random(6), random(4, 1))
    assert_agrees("addcmul", x, x, x, value=-0.3)
    for bounds in [(-0.5, 0.5), (None, 0.5), (0.5, None), (random(6), random(4, 1))]:
        assert_agrees("clip", x, *bounds)


def test_integers_stay_exact(random):
    x = (random(30).double() * 2**60).long() | 1
    counts = torch.arange(30, device=x.device)
    for name, other in [("bitwise_right_shift", counts), ("floor_divide", -1 - counts), ("fmin", x.flip(0))]:
        assert_agrees(name, x, other)
        assert_agrees(name, x, other.short())
    assert_agrees("bitwise_right_shift", x.to(torch.uint8), 3)
    assert_agrees("eq", x, x[0].item())
    assert_agrees("clip", x, -(2**59) - 1, 2**59 + 1)
    assert_agrees("addcmul", x, counts, counts, value=3)
    assert_agrees("ldexp", random(30), counts)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda x: infiniop.bitwise_right_shift(x, 1), "does not take float32"),
        (lambda x: infiniop.fmod(x.long(), 3), "does not take int64"),
        (lambda x: infiniop.lerp(x.long(), x.long(), 0.5), "does not take int64"),
        (lambda x: infiniop.addcmul(*[x.long()] * 3, value=0.5), "value must be an integer"),
        (lambda x: infiniop.clip(x), "needs min or max"),
        (lambda x: infiniop.hypot(x, x[:2]), "do not broadcast"),
    ],
)
def test_refusals(random, call, reason):
    with pytest.raises(infiniop.Error, match=reason):
        call(random(3))
