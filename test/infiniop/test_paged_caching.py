import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_same_bits, each, fails, random_bits
from support.attention import TOKEN_MAJOR

BLOCKS = 40

# The shape is [tokens, heads, block size, size of k, size of v]. The strides are those of k and v.
CASES = [
    Case("one token", (1, 8, 16, 128, 128)),
    Case("a prompt", (500, 4, 16, 64, 64)),
    Case("slices of a fused buffer", (9, 2, 8, 64, 64), strides=(768, 64, 1)),
    Case("latent attention", (9, 1, 8, 576, 512)),
    Case("odd sizes", (30, 3, 5, 37, 3), offset=1, out_offset=2),
    Case("inputs off alignment", (9, 2, 8, 40, 40), offset=1),
    Case("caches off alignment", (9, 2, 8, 40, 40), out_offset=1),
    Case("an odd number of packs", (9, 2, 8, 40, 40)),
    Case("no tokens", (0, 2, 8, 64, 64)),
]


@each(CASES, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("order", [None, TOKEN_MAJOR, (0, 1, 3, 2)], ids=str)
def test_writes_only_its_slots(device, case, dtype, order):
    tokens, heads, block, *sizes = case.shape
    slots = torch.randperm(BLOCKS * block)[:tokens]
    slots[1::7] = -1
    old = [random_bits(dtype, (BLOCKS, heads, block, size)) for size in sizes]
    new = [random_bits(dtype, (tokens, heads, size)) for size in sizes]
    caches = [Buffer.in_order(cache, order, offset=case.out_offset) for cache in old]
    device.run("PagedCaching", caches, [*(Buffer.of(t, case.strides, case.offset) for t in new), Buffer.of(slots)])
    for cache, want, rows in zip(caches, old, new, strict=True):
        want[slots[slots >= 0] // block, :, slots[slots >= 0] % block] = rows[slots >= 0]
        assert_same_bits(cache, want)


def test_says_which_tensor_is_wrong(main_device):
    cache, k, slots = (
        Layout(torch.float16, (9, 2, 16, 64)),
        Layout(torch.float16, (5, 2, 64)),
        Layout(torch.int64, (5,)),
    )
    with fails("BAD_TENSOR_SHAPE", "v is [5, 2, 32], but v_cache of shape [9, 2, 16, 64] needs [5, 2, 64]"):
        main_device.create("PagedCaching", cache, cache, k, Layout(torch.float16, (5, 2, 32)), slots)
