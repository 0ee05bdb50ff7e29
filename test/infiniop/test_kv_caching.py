import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, assert_same_bits, each, fails, random_bits

CAPACITY = 50

CASES = [
    Case("decoding", (3, 8, 1, 128)),
    Case("a prompt", (2, 4, 30, 64)),
    Case("the whole cache", (1, 2, CAPACITY, 16)),
    Case("odd sizes", (3, 3, 7, 5), offset=1, out_offset=3),
    Case("single elements", (4, 1, 1, 1)),
    Case("no tokens", (2, 2, 0, 8)),
]


@each(CASES, [torch.float16, torch.float32])
@pytest.mark.parametrize("orders", [(None, None), ((0, 2, 1, 3), None), ((3, 2, 1, 0), (1, 3, 2, 0))], ids=str)
def test_appends(device, case, dtype, orders):
    batches, heads, tokens, size = case.shape
    past = torch.randint(
        CAPACITY - tokens + 1, (batches,), dtype=torch.int32 if dtype == torch.float16 else torch.int64
    )
    old = random_bits(dtype, (2, batches, heads, CAPACITY, size))
    new = random_bits(dtype, (2, *case.shape))
    caches = [Buffer.in_order(cache, orders[0], offset=case.out_offset) for cache in old]
    device.run(
        "KVCaching", caches, [*(Buffer.in_order(t, orders[1], offset=case.offset) for t in new), Buffer.of(past)]
    )
    for b, start in enumerate(past.tolist()):
        old[:, b, :, start : start + tokens] = new[:, b]
    for cache, want in zip(caches, old, strict=True):
        assert_same_bits(cache, want)


def test_says_which_tensor_is_wrong(main_device):
    cache, k = Layout(torch.float16, (1, 2, 4, 8)), Layout(torch.float16, (1, 2, 5, 8))
    with fails("BAD_TENSOR_SHAPE", "k is [1, 2, 5, 8], which has more tokens than k_cache [1, 2, 4, 8] can hold"):
        main_device.create("KVCaching", cache, cache, k, k, Layout(torch.int32, (1,)))
