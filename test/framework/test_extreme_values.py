"""Inputs whose answer is ordinary, although a step of the plain formula overflows, underflows or meets 0 x inf."""

import math

import pytest
import torch

from support import FLOATS, FLOATS_UP_TO_32, Buffer, assert_within_ulps, each
from support.experts import choices

F32, F64, BF16, INF = torch.float32, torch.float64, torch.bfloat16, math.inf
WIDE = [BF16, F32, F64]


def vector(values, dtype=F32):
    return Buffer.of(torch.tensor(values, dtype=dtype))


def result(device, name, inputs, create=(), shape=None):
    out = Buffer(inputs[0].dtype, inputs[0].shape if shape is None else shape)
    device.run(name, [out], inputs, create)
    return out.read()


def extreme_factors(dtype):
    """Powers of two, from the subnormal to nearly the largest, as a column."""
    exponents = [-1030, -600, -420, 0, 440, 600, 1020] if dtype == F64 else [-130, -80, -40, 0, 44, 70, 124]
    return torch.tensor([[2.0**exponent] for exponent in exponents], dtype=F64)


def small_integers(*shape):
    """Exact in any dtype, at any of those factors."""
    return torch.randint(-7, 8, shape).double()


@each(dtypes=FLOATS)
def test_activations_of_infinity(real_device, dtype):
    x = vector([-INF, INF, math.nan], dtype)
    for name in ("Silu", "Gelu", "GeluTanh", "QuickGelu", "HardSwish"):
        assert str(result(real_device, name, [x]).tolist()) == "[-0.0, inf, nan]", name
    assert str(result(real_device, "Softsign", [x]).tolist()) == "[-1.0, 1.0, nan]"
    assert str(result(real_device, "Prelu", [x, vector([0] * 3, dtype)]).tolist()) == "[-0.0, inf, nan]"
    assert result(real_device, "SwiGLU", [vector([2] * 3, dtype), x])[0] == 0


@each(dtypes=WIDE)
def test_lerp_between_distant_ends(real_device, dtype):
    most = torch.finfo(dtype).max
    ends = [[-most, 1, INF, 1], [most, INF, 2, INF], [0.5, 0, 1, 0.75]]
    assert result(real_device, "Lerp", [vector(row, dtype) for row in ends], [0]).tolist() == [0, 1, 2, INF]


@each(dtypes=FLOATS)
def test_bce_of_infinite_logits(real_device, dtype):
    x, target = vector([-INF, INF, -INF, INF, math.nan], dtype), vector([0, 1, 1, 0.5, 0], dtype)
    zeros = vector([0] * 5, dtype)
    for weights, want in [
        ([None, None], "[0.0, 0.0, inf, inf, nan]"),
        ([None, zeros], "[0.0, 0.0, 0.0, inf, nan]"),
        ([zeros, None], "[0.0, 0.0, 0.0, 0.0, nan]"),
    ]:
        assert str(result(real_device, "BCEWithLogits", [x, target, *weights], [0]).tolist()) == want


def test_losses_divide_before_they_multiply(real_device):
    gaussian = result(
        real_device, "GaussianNllLoss", [vector([2.0**70]), vector([0]), vector([2.0**100])], [0, 1e-6, 0]
    )
    assert gaussian.tolist() == [2.0**39]
    inputs = [vector([[0, 2.0**64, 0, 0]]), vector([0], torch.int64), vector([2.0**65] * 4)]
    assert result(real_device, "MultiMarginLoss", inputs, [1, 0, 0], (1,)).tolist() == [2.0**127]


@each(dtypes=WIDE)
@pytest.mark.parametrize("width", [24, 203, 2048, 4096, 70_001, 700_000])
def test_norms_at_any_magnitude(real_device, dtype, width):
    """Neighbouring rows have other magnitudes, and so have the parts of a long one."""
    unit = small_integers(7, width)
    unit[:, : width // 3] = 0
    unit[:, -1], unit[:, -2] = 7, -7
    factors = extreme_factors(dtype)
    x = Buffer.of((unit * factors).to(dtype))
    # These sums are whole numbers, and so exact. torch.std in float64 is itself tens of ulps out on long rows.
    total, squares = unit.sum(1, keepdim=True), unit.square().sum(1, keepdim=True)
    deviation = (width * squares - total**2).sqrt() / width

    normed = result(real_device, "RMSNorm", [x, Buffer.of(torch.ones(width, dtype=dtype))], [0])
    assert_within_ulps(normed, unit / (squares / width).sqrt(), 12, scale=1)
    for p in (1, 2):
        assert_within_ulps(result(real_device, "LPNorm", [x], [1, p, 0]), unit / unit.norm(p, 1, True), 12, scale=0)
    y, deviations = Buffer(dtype, x.shape), Buffer(dtype, (7,))
    real_device.run("LayerNorm", [y, None, deviations], [x, None, None], [0])
    assert_within_ulps(y, (unit - total / width) / deviation, 12, scale=2)
    assert_within_ulps(deviations, (deviation * factors)[:, 0], 12, scale=0)


@each(dtypes=WIDE)
def test_epsilon_counts_at_any_magnitude(real_device, dtype):
    huge = extreme_factors(dtype)[-1].item()
    x, y, deviations = vector([[huge] * 8, [huge, -huge] * 4], dtype), Buffer(dtype, (2, 8)), Buffer(dtype, (2,))
    real_device.run("LayerNorm", [y, None, deviations], [x, None, None], [2.0**-20])
    assert (y.read().tolist(), deviations.read().tolist()) == ([[0] * 8, [1, -1] * 4], [2.0**-10, huge])
    tiny = vector([2.0**-60] * 8, dtype)
    normed = result(real_device, "RMSNorm", [tiny, vector([1] * 8, dtype)], [3 * 2.0**-120])
    assert normed.tolist() == [0.5] * 8


@each(dtypes=WIDE)
@pytest.mark.parametrize("rows", [3, 40])
def test_distances_at_any_magnitude(real_device, dtype, rows):
    a, b = small_integers(7, rows, 3), small_integers(7, rows, 3)
    factors = extreme_factors(dtype).clamp(max=torch.finfo(dtype).max / 64)[..., None].log2().floor().exp2()
    x1, x2 = (Buffer.of((t * factors).to(dtype)) for t in (a, b))
    want = (a[:, :, None] - b[:, None]).norm(dim=-1)
    assert_within_ulps(result(real_device, "Cdist", [x1, x2], [2], want.shape), want * factors, 4, scale=0)
    losses = result(real_device, "TripletMarginLoss", [x1, x2, x1], [0, 2, 0, 0, 0], (7,))
    assert_within_ulps(losses, (a - b).norm(dim=(1, 2)) * factors.flatten(), 8, scale=0)
    for factor in factors.flatten().tolist():
        ends = [vector([3 * factor, 0], dtype), vector([0, 4 * factor], dtype)]
        assert result(real_device, "Dist", ends, [2], ()) == 5 * factor


def route(device, name, logits, bias, count, *settings):
    outputs = choices(1, count)
    device.run(name, outputs, [logits, bias], settings)
    return outputs[0].read()[0], outputs[1].read()[0].tolist()


@each(dtypes=FLOATS_UP_TO_32)
def test_routers_where_scores_underflow_or_saturate(real_device, dtype):
    shares = torch.tensor([0, -1], dtype=F64).softmax(0)
    low, zeros = vector([[-300, -301, -200, -201]], dtype), vector([0] * 4)
    for name, logits, bias, settings in [
        ("MoeTopkSigmoid", low, None, [True]),
        ("MoeTopkSigmoid", low, zeros, [True]),
        ("MoeFusedGate", low, zeros, [2, 1, 0, 1, False]),
        ("MoeTopkSoftmax", vector([[0, 0, -200, -201]], dtype), vector([0, 0, 1, 1]), [True, 0]),
        ("MoeTopkSoftmax", low, None, [True, INF]),
    ]:
        weights, experts = route(real_device, name, logits, bias, 2, *settings)
        assert experts == [2, 3]
        assert_within_ulps(weights, shares, 4)
    for bias in (None, zeros):
        assert route(real_device, "MoeTopkSigmoid", vector([[20, 40, 30, 40]], dtype), bias, 3, False)[1] == [1, 3, 2]
        assert route(real_device, "MoeTopkSoftmax", vector([[0, -300, -200, 0]], dtype), bias, 3, 0, 0)[1] == [0, 3, 2]
    assert route(real_device, "MoeFusedGate", low, zeros, 2, 1, 1, 1, 0, True)[0].tolist() == [0, 1]


def test_a_gate_whose_rate_overflows(real_device):
    g, beta = Buffer(F32, (1, 1, 2)), Buffer(F32, (1, 1, 2))
    inputs = [vector([90, 90]), vector([[[-80, -INF]]]), vector([[[0, 0]]]), vector([0, 0])]
    real_device.run("FusedGatedDeltaNetGating", [g, beta], inputs, [1, 20])
    assert_within_ulps(g, torch.tensor([[[-math.exp(10), 0]]], dtype=F64), 8)


@pytest.mark.parametrize("unit", [2.0**-149, 2.0**-135, 2.0**120])
def test_a_tensors_quantisation_scale(real_device, unit):
    codes, scale = Buffer(torch.int8, (4,)), Buffer(F32, (1,))
    for most in (127, 50):
        x = vector([most * unit, -20 * unit, 0, unit])
        real_device.execute(
            real_device.create("PerTensorQuantI8", codes, scale, None, x), [codes, scale], [None, x], [0]
        )
        assert ((codes.double() * scale.double() - x.double()).abs() <= scale.double() / 2).all()
        assert 0 < scale.double() <= unit


def test_a_rows_quantisation_scale(real_device):
    most = torch.finfo(F32).max
    x = vector([[-0.9 * most, 0.9 * most, 0], [1e35] * 3, [-most] * 3])
    codes, scale, zero = Buffer(torch.int8, (3, 3)), Buffer(F32, (3, 1)), Buffer(F32, (3, 1))
    real_device.run("PerChannelQuantI8", [codes, scale, zero], [x])
    torch.testing.assert_close((codes.double() - zero.double()) * scale.double(), x.double(), rtol=0.004, atol=1.3e36)
    assert ((codes.double() - zero.double()) * scale.double())[1, 0] == pytest.approx(1e35)


def test_level_1_blas(real_device):
    y = vector([1, 2])
    real_device.execute_on(real_device.create("Axpy", alpha := vector(0), x := vector([INF, 1]), y), [alpha, x, y], [y])
    assert y.read().tolist() == [1, 2]
    for unit in (2.0**600, 2.0**-600):
        tensors = [*(vector(value, F64) for value in (1, 1, 2 * unit, unit)), vector([9] * 5, F64)]
        real_device.execute_on(real_device.create("Rotmg", *tensors), tensors, tensors)
        assert tensors[-1].read().tolist() == [0, 9, -0.5, 0.5, 9]
