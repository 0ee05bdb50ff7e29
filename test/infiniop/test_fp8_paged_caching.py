import math

import pytest
import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, HALVES, Buffer, Case, assert_same_bits, each, fails
from support.attention import TOKEN_MAJOR
from support.caches import F8, Cache, divided, rounded, scales_of, slots_for

# The shape is [tokens, heads, block size, size of k, size of v]. The strides are those of k and v.
CASES = [
    Case("one token", (1, 8, 16, 128, 128)),
    Case("a prompt", (500, 5, 16, 64, 64)),
    Case("slices of a fused buffer", (9, 2, 1, 64, 64), strides=(768, 64, 1)),
    Case("latent attention", (9, 1, 8, 576, 512)),
    Case("odd sizes", (30, 3, 5, 37, 3), offset=1, out_offset=2),
    Case("inputs off alignment", (9, 2, 8, 40, 40), offset=1),
    Case("caches off alignment", (9, 2, 8, 40, 40), out_offset=1),
    Case("an odd number of packs", (9, 2, 8, 40, 8)),
    Case("no tokens", (0, 2, 8, 64, 64)),
]


@each(CASES, FLOATS_UP_TO_32)
@pytest.mark.parametrize("scaled", ["each head", "tensor", "keys only"])
def test_rounds_each_quotient(device, case, dtype, scaled):
    tokens, heads, block, *sizes = case.shape
    order = TOKEN_MAJOR if scaled == "tensor" else None
    caches = [Cache(F8, tokens, heads, size, block, order, case.out_offset) for size in sizes]
    new = [torch.randn(tokens, heads, size).to(dtype) for size in sizes]
    shapes = {"each head": [(heads,), (heads,)], "tensor": [(), (1,)], "keys only": [(heads,), None]}[scaled]
    scales, slots = [*map(scales_of, shapes)], slots_for(tokens, caches[0].capacity)
    inputs = [*(Buffer.of(t, case.strides, case.offset) for t in new), Buffer.of(slots)]
    inputs += [None if t is None else Buffer.of(t) for t in scales]
    device.run("Fp8PagedCaching", [cache.buffer for cache in caches], inputs)
    for cache, rows, scale in zip(caches, new, scales, strict=True):
        assert_same_bits(cache.written(slots), rounded(divided(rows.float(), scale)[slots >= 0], F8))


@each(dtypes=HALVES)
def test_every_value(device, dtype):
    """With ties, subnormals, zeros of both signs, infinities and NaN, and with scales of any magnitude."""
    scales = torch.tensor([1, 3, 0.7, 1 / 448, 2.0**-7, 3 * 2.0**-135, 5 * 2.0**110])
    values = torch.arange(1 << 16).short().view(dtype).view(512, 1, 128).repeat(1, len(scales), 1)
    caches, slots = [Cache(F8, *values.shape) for _ in range(2)], torch.arange(512)
    inputs = [*map(Buffer.of, (values, values, slots, scales)), None]
    device.run("Fp8PagedCaching", [cache.buffer for cache in caches], inputs)
    for cache, scale in zip(caches, (scales, None), strict=True):
        got, want = cache.written(slots).float(), rounded(divided(values.float(), scale), F8).float()
        assert_same_bits(got.nan_to_num(math.inf), want.nan_to_num(math.inf))


def test_says_what_is_wrong(main_device):
    cache, k, slots = Layout(F8, (9, 2, 16, 64)), Layout(torch.float16, (5, 2, 64)), Layout(torch.int64, (5,))
    with fails("BAD_TENSOR_DTYPE", "k_cache is F16; need F8"):
        main_device.create("Fp8PagedCaching", *[Layout(torch.float16, (9, 2, 16, 64))] * 2, k, k, slots, None, None)
    with fails("BAD_TENSOR_SHAPE", "v_scale is [3], but v_cache of shape [9, 2, 16, 64] needs [], [1] or [2]"):
        main_device.create("Fp8PagedCaching", cache, cache, k, k, slots, None, Layout(torch.float32, (3,)))
