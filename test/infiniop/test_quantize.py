import math

import pytest
import torch
import torch.nn.functional as F

from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, assert_within_ulps, each, fails
from support.checkpoints import F8

BF16, F32, I8 = torch.bfloat16, torch.float32, torch.int8
PLAIN, RMS_NORM, SWIGLU = range(3)
LIMITS = {F8: 448, I8: 127}
EPSILON = 0.25


def quantize(device, x, by, dtype=F8, prologue=PLAIN, weight=None, place=Buffer.of):
    """`by` may be a static scale. Returns the codes, and each one's scale."""
    m, k = len(x), x.shape[1] // (2 if prologue == SWIGLU else 1)
    is_static = isinstance(by, torch.Tensor)
    codes = place(torch.full((m, k), 77).to(dtype))
    scales = place(by if is_static else torch.zeros({"tensor": (1,), "row": (m, 1), "group": (m, -(-k // 128))}[by]))
    outputs = [codes, None if is_static else scales]
    inputs = [place(x), scales if is_static else None, weight if weight is None else place(weight)]
    operator = device.create("Quantize", *outputs, *inputs, prologue, EPSILON)
    device.execute_on(operator, outputs + inputs, [codes] if is_static else outputs)
    spread = scales.read().repeat_interleave(128, 1)[:, :k] if str(by) == "group" else scales.read()
    return codes.read(), spread.expand(m, k)


def encoded(quotients, dtype):
    clamped = quotients.clamp(-LIMITS[dtype], LIMITS[dtype])
    return (clamped if dtype is F8 else clamped.nan_to_num(0).round()).to(dtype)


def scales_of(values, by, dtype):
    parts = values.abs().split(128 if by == "group" else values.shape[1], 1)
    largest = torch.cat([part.amax((0, 1) if by == "tensor" else 1, True).expand_as(part) for part in parts], 1)
    return torch.where(largest == 0, 1, (largest / LIMITS[dtype]).clamp(min=2.0**-126))


def activations(m, k, dtype):
    return (torch.randn(m, k) * torch.rand(m, 1) * torch.linspace(0.1, 4, k)).to(dtype)


def check_plain(device, x, by, dtype, place=Buffer.of):
    codes, scales = quantize(device, x, by, dtype, place=place)
    want = by.expand(x.shape) if isinstance(by, torch.Tensor) else scales_of(x.float(), by, dtype)
    torch.testing.assert_close(scales, want, rtol=0, atol=0, equal_nan=True)
    torch.testing.assert_close(codes.float(), encoded(x.float() / want, dtype).float(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(("by", "dtype"), [("tensor", F8), ("row", I8), ("group", F8)])
def test_codes_are_exact(cpu, by, dtype):
    for m, k in ((5, 300), (1, 1), (3, 128), (130, 1031)):
        check_plain(cpu, activations(m, k, BF16), by, dtype)


@each(["tensor", "row", "group"], FLOATS_UP_TO_32)
def test_any_strides(real_device, case, dtype):
    for order in ((0, 1), (1, 0)):
        place = lambda t, order=order: Buffer.in_order(t, order if t.dim() == 2 else None, 3, 1)  # noqa: E731
        check_plain(real_device, activations(4, 270, dtype), case, I8 if dtype is F32 else F8, place)


@each(dtypes=[F8, I8])
def test_a_static_scale_saturates_and_ties_go_to_even(cpu, dtype):
    check_plain(cpu, torch.arange(-2000.0, 2000).view(8, -1), torch.tensor(4.0), dtype)


@each(["tensor", "row", "group"], [F8, I8])
def test_extreme_values(real_device, case, dtype):
    x = activations(6, 200, F32) * torch.tensor([0, 1e-42, 1e37, 1, 1, 1])[:, None]
    x[4, 199], x[5, 3] = -math.inf, math.nan
    for rows in (1, 2, 4, 5, 6):
        check_plain(real_device, x[:rows], case, dtype)


def check_prologue(device, prologue, by, shape, dtype, weight_type):
    m, k = shape
    x = activations(m, 2 * k if prologue == SWIGLU else k, BF16)
    weight = torch.randn(k).to(weight_type) if prologue == RMS_NORM and weight_type else None
    if prologue == SWIGLU:
        values = F.silu(x[:, :k].double()) * x[:, k:].double()
    else:
        values = F.rms_norm(x.double(), (k,), weight if weight is None else weight.double(), EPSILON)
    codes, scales = quantize(device, x, by, dtype, prologue, weight)
    assert_within_ulps(scales, scales_of(values, by, dtype), 8)
    # An error of a few units of F32 may cross a tie.
    below, above = (encoded((values / scales * (1 + error)).float(), dtype).float() for error in (-2e-6, 2e-6))
    assert ((codes.float() == below) | (codes.float() == above)).all()


@pytest.mark.parametrize(("prologue", "by"), [(RMS_NORM, "tensor"), (SWIGLU, "group")])
def test_prologues(device, prologue, by):
    check_prologue(device, prologue, by, (5, 333), F8, torch.float16)
    check_prologue(device, prologue, by, (5, 7), I8, None)


@pytest.mark.parametrize("by", ["tensor", "row", "group"])
@pytest.mark.parametrize(("dtype", "codes"), [(BF16, F8), (F32, I8)])
def test_each_tiling_of_a_gpu(gpu, by, dtype, codes):
    for m, k in ((1, 4096), (13, 7168), (2100, 1536), (300, 72), (20, 1031), (3, 28_672), (2, 70_001)):
        check_plain(gpu, activations(m, k, dtype), by, codes)


@each(dtypes=[F8, I8])
def test_a_gpu_rounds_as_a_division_does(gpu, dtype):
    """Around every tie, and beyond the limit."""
    codes = torch.arange(127, dtype=torch.uint8).view(dtype).float()
    ties = torch.cat([(codes + codes.roll(1)) / 2, torch.tensor([0, 1e30, math.inf, math.nan])])
    for scale in (*torch.rand(20), *torch.tensor([4, 2 - 2**-23, -0.3, 1e-30, 1e-40, 1e30, 0])):
        x = ((ties * scale).view(torch.int32) + torch.arange(-3, 4, dtype=torch.int32)[:, None]).view(F32)
        check_plain(gpu, torch.cat([x, -x]), scale, dtype)


@pytest.mark.parametrize("prologue", [RMS_NORM, SWIGLU])
@pytest.mark.parametrize("by", ["tensor", "row", "group"])
def test_prologues_in_each_tiling_of_a_gpu(gpu, prologue, by):
    for m, k, weight_type in ((40, 4096, BF16), (3, 40_000, F32)):
        check_prologue(gpu, prologue, by, (m, k), F8, weight_type)


def test_rows_of_nothing_have_a_scale_of_1(real_device):
    scales = Buffer(F32, (3, 1))
    real_device.run("Quantize", [Buffer(F8, (3, 0)), scales], [Buffer(BF16, (3, 0)), None, None], [PLAIN, 0])
    assert_same_bits(scales, torch.ones(3, 1))


def test_what_is_refused(real_device):
    codes, x, one = Buffer(F8, (4, 256)), Buffer(BF16, (4, 256)), Buffer(F32, (1,))
    for status, message, arguments in (
        ("BAD_TENSOR_SHAPE", "need 1 element, [4, 1] or [4, 2]", (Buffer(F32, (4, 4)), x, None, None, PLAIN, 0)),
        ("BAD_TENSOR_SHAPE", "x is [4, 256]", (one, x, None, None, SWIGLU, 0)),
        ("NULL_POINTER", "either scales or static_scale", (None, x, None, None, PLAIN, 0)),
        ("BAD_PARAM", "either scales or static_scale", (one, x, one, None, PLAIN, 0)),
        ("BAD_PARAM", "norm_weight is only for", (one, x, None, Buffer(F32, (256,)), PLAIN, 0)),
        ("BAD_PARAM", "epsilon is -1", (one, x, None, None, RMS_NORM, -1)),
        ("BAD_PARAM", "prologue is 3", (one, x, None, None, 3, 0)),
    ):
        with fails(status, message):
            real_device.create("Quantize", codes, *arguments)
