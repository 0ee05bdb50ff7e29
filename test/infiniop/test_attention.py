import math
from dataclasses import dataclass

import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, fails
from support.attention import assert_attends, plant_dominant_keys


@dataclass(frozen=True)
class Step:
    why: str
    pos: int
    tokens: int
    heads: tuple = (8, 2)
    size: int = 64
    order: tuple | None = (1, 0, 2)
    padding: int = 0

    def __str__(self):
        return self.why


CASES = [
    Step("a prompt", 0, 70),
    Step("the first token", 0, 1),
    Step("decoding", 900, 1, size=128),
    Step("a chunk after a history", 130, 40, heads=(3, 3), size=16),
    Step("slices of wider buffers", 3, 5, padding=24),
    Step("head-major", 20, 33, order=None),
    Step("no new token", 5, 0),
]


@each(CASES, FLOATS_UP_TO_32)
def test_appends_and_attends(device, case, dtype):
    end = case.pos + case.tokens
    q = torch.randn(case.heads[0], case.tokens, case.size).to(dtype)
    caches = [torch.randn(case.heads[1], end + spare, case.size).to(dtype) for spare in (2, 5)]
    plant_dominant_keys(q, *(cache[:, :end] for cache in caches), case.size**-0.5)
    new = [cache[:, case.pos : end].clone() for cache in caches]
    for cache in caches:
        cache[:, end:] = math.nan
    stale = [cache.index_fill(1, torch.arange(case.pos, end), math.nan) for cache in caches]
    *inputs, k_cache, v_cache = (Buffer.in_order(t, case.order, case.padding) for t in (q, *new, *stale))
    out = Buffer(dtype, (case.tokens, case.heads[0], case.size))

    tensors = [out, *inputs, k_cache, v_cache]
    device.execute_on(device.create("Attention", *tensors, case.pos), tensors, written=[out, k_cache, v_cache])
    assert_same_bits(k_cache, caches[0])
    assert_same_bits(v_cache, caches[1])
    assert_attends(out.read().transpose(0, 1), q, *(cache[:, :end] for cache in caches), case.size**-0.5)


def test_refuses_a_full_cache(main_device):
    out, heads, cache = (Layout(torch.float32, shape) for shape in ((3, 2, 16), (2, 3, 16), (2, 10, 16)))
    for pos in (8, 2**64 - 1):
        with fails("BAD_TENSOR_SHAPE", f"k_cache holds 10 tokens; need room for 3 after pos, {pos}"):
            main_device.create("Attention", out, heads, heads, heads, cache, cache, pos)
