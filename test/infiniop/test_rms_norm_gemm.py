import ctypes
import math

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from support import HALVES, Buffer, assert_within_ulps, each, fails
from support.stacks import FIRST_GATED, activated, backwards, padded, placed, random_stack

BF16, F32 = torch.bfloat16, torch.float32
ULPS = 16


def check(device, kind, x, n, place=Buffer.of, norm_type=None, epsilon=0.25, **options):
    k = x.shape[1]
    stack, norm = random_stack(device, kind, x.dtype, 1, n, k), torch.randn(k).to(norm_type or x.dtype)
    weights, bias = stack.values[0], torch.randn(n).to(x.dtype)
    normed = F.rms_norm(x.double(), (k,), norm.double(), epsilon)
    # An error of a few units of F32 may cross a tie.
    below, rounded, above = ((normed * (1 + error)).to(x.dtype).double() for error in (-5e-7, 0, 5e-7))
    sizes = rounded.abs() + (above - below).abs() * 2**24 / ULPS
    want, size = activated(rounded @ weights.T + bias, sizes @ weights.abs().T + bias.abs(), **options)
    y = place(torch.full(want.shape, math.nan, dtype=x.dtype))
    stored = Buffer.of(stack.stored[0]) if stack.layout else place(stack.stored[0])
    others = placed([stack.scales if stack.scales is None else stack.scales[0], bias], place)
    given = capi.ScaledGemmOptions(**options, **({"layout": stack.layout} if stack.layout else {}))
    device.run("RMSNormGemm", [y], [place(x), place(norm), stored, *others], [epsilon, ctypes.byref(given)])
    assert_within_ulps(y, want, ULPS, scale=size)


@each(["plain", "MXFP4"], HALVES)
def test_one_row(main_device, case, dtype):
    check(main_device, case, torch.randn(1, 1056).to(dtype), 192, activation=FIRST_GATED)


@each(["plain", "F8 blocks", "GPTQ"], [BF16, F32])
def test_any_strides_and_rows(real_device, case, dtype):
    for m, place, norm_type in ((1, padded, None), (1, backwards, F32), (3, backwards, None)):
        check(real_device, case, torch.randn(m, 160).to(dtype), 40, place, norm_type)


@each(["plain", "F8 tensor", "NVFP4"])
def test_sizes_on_a_gpu(gpu, case):
    for n, k in ((1, 16), (1090, 528), (40, 7184), (2, 70_000)):
        check(gpu, case, torch.randn(1, k).to(BF16), n)
    check(gpu, "plain", torch.randn(1, 1008).to(BF16), 77, lambda tensor: Buffer.of(tensor, offset=1))


@pytest.mark.parametrize("magnitude", [1e-30, 1e30, math.inf])
def test_any_magnitude(real_device, magnitude):
    x = torch.randn(1, 136)
    x[0, : 1 if magnitude == math.inf else None] *= magnitude
    check(real_device, "plain", x.to(BF16), 12, epsilon=0)


def test_what_is_refused(real_device):
    y, x, weights = Buffer(BF16, (4, 16)), Buffer(BF16, (4, 32)), Buffer(BF16, (16, 32))
    for status, message, norm, epsilon in (
        ("BAD_TENSOR_SHAPE", "norm_weight is [16]", Buffer(BF16, (16,)), 0),
        ("BAD_TENSOR_DTYPE", "norm_weight is F64", Buffer(torch.float64, (32,)), 0),
        ("BAD_PARAM", "epsilon is -1", Buffer(BF16, (32,)), -1),
    ):
        with fails(status, message):
            real_device.create("RMSNormGemm", y, x, norm, weights, None, None, epsilon, None)
