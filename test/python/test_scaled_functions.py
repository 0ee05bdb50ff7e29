"""Casts, quantised activations, scaled and grouped GEMMs, and the general layer of experts."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import infiniop
from support import assert_same_bits
from support.checkpoints import F8


def test_cast(random):
    x = random(3, 4, 5).transpose(0, 2)
    codes = infiniop.cast(x, F8)
    assert_same_bits(codes.cpu(), x.to(F8).cpu())
    assert_close(infiniop.cast(codes, "int32"), codes.int())


@pytest.mark.parametrize(("granularity", "shape"), [("tensor", (1,)), (None, (2, 3, 1)), ("group", (2, 3, 2))])
def test_quantize(random, granularity, shape):
    x, weight = random(2, 3, 256), random(256)
    for inputs, options, want in (
        (x, {}, x),
        (x, {"prologue": "rms_norm", "weight": weight, "eps": 1}, F.rms_norm(x, (256,), weight, 1)),
        (torch.cat([x, x + 1], -1), {"prologue": "swiglu"}, F.silu(x) * (x + 1)),
    ):
        codes, scales = infiniop.quantize(inputs, granularity, **options)
        assert (codes.dtype, scales.shape) == (F8, shape)
        assert_close(codes.float() * scales.repeat_interleave(256 // shape[-1], -1), want, rtol=2**-4, atol=1e-4)


def test_quantize_with_a_given_scale(random):
    x, scale = random(40), random(1).abs()
    codes, same = infiniop.quantize(x, dtype=torch.int8, scale=scale)
    assert same is scale
    assert_close(codes, (x / scale).round().clamp(-127, 127).char())
    with pytest.raises(infiniop.Error, match="scale is for a whole tensor"):
        infiniop.quantize(x, "row", scale=scale)
    with pytest.raises(infiniop.Error, match="prologue is 'gelu'"):
        infiniop.quantize(x, prologue="gelu")
