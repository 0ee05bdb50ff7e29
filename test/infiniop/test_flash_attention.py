import math
from dataclasses import dataclass

import pytest
import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, fails, strides_in_order
from support.attention import TOKEN_MAJOR, assert_attends, plant_dominant_keys


@dataclass(frozen=True)
class Batch:
    why: str
    queries: int
    lengths: tuple
    heads: tuple = (4, 2)
    size: int = 64
    order: tuple | None = None
    offset: int = 0
    index_type: torch.dtype = torch.int32
    scale: float = 0.125

    def __str__(self):
        return self.why


CASES = [
    Batch("a prompt", 300, (300,), size=128),
    Batch("decoding", 1, (1, 77, 600), index_type=torch.int64),
    Batch("a few new tokens", 5, (5, 700)),
    Batch("a few more", 24, (30, 400)),
    Batch("around the tile sizes", 129, (129, 255, 256, 257), heads=(1, 1)),
    Batch("fewer keys than queries", 150, (1, 40), heads=(2, 2)),
    Batch("fewer keys than a few queries", 4, (2, 0)),
    Batch("token-major", 70, (90, 70), order=TOKEN_MAJOR),
    Batch("no dense heads", 40, (50, 45), order=(0, 1, 3, 2)),
    Batch("off alignment", 70, (90,), offset=1),
    Batch("small heads", 70, (90,), size=16),
    Batch("a scale of 0", 70, (200,), scale=0),
    Batch("no queries", 0, (5,)),
]


@each(CASES, FLOATS_UP_TO_32)
@pytest.mark.parametrize("causal", [False, True], ids=["full", "causal"])
def test_matches_pytorch(device, case, dtype, causal):
    batches = len(case.lengths)
    q = torch.randn(batches, case.heads[0], case.queries, case.size).to(dtype)
    k, v = torch.randn(2, batches, case.heads[1], max(case.lengths) + 3, case.size).to(dtype)
    for b, length in enumerate(case.lengths):
        k[b, :, length:] = v[b, :, length:] = math.nan
        plant_dominant_keys(q[b], k[b, :, :length], v[b, :, :length], case.scale)
    out = Buffer(dtype, q.shape, strides_in_order(q.shape, case.order), case.offset)
    inputs = [Buffer.in_order(t, case.order, offset=case.offset) for t in (q, k, v)]
    device.run(
        "FlashAttention",
        [out],
        [*inputs, Buffer.of(torch.tensor(case.lengths, dtype=case.index_type))],
        [case.scale, causal],
    )
    for b, length in enumerate(case.lengths):
        assert_attends(out.read()[b], q[b], k[b, :, :length], v[b, :, :length], case.scale, causal)


@each(dtypes=FLOATS_UP_TO_32)
@pytest.mark.parametrize("queries", [1, 100])
def test_extreme_scores(device, dtype, queries):
    """The first 200 scores are -inf and the rest overflow exp. A NaN in one query spoils only its own row."""
    q, k, v = torch.ones(1, 2, queries, 64), torch.full((1, 2, 300, 64), 100.0), torch.randn(1, 2, 300, 64)
    k[:, :, :200, 0] = -math.inf
    q[0, 1, 0, 5] = math.nan
    q, k, v = (t.to(dtype) for t in (q, k, v))
    out = Buffer(dtype, q.shape)
    device.run("FlashAttention", [out], [*map(Buffer.of, (q, k, v, torch.tensor([300])))], [1.0, False])
    want = v[:, :, 200:].double().mean(2, keepdim=True).repeat(1, 1, queries, 1)
    want[0, 1, 0] = math.nan
    torch.testing.assert_close(out.double(), want, equal_nan=True, rtol=0, atol=2 * torch.finfo(dtype).eps)


def test_one_cache_may_serve_all_batches(device):
    q, kv = torch.randn(3, 2, 80, 64).bfloat16(), torch.randn(1, 2, 90, 64).bfloat16()
    shared = Buffer.of(kv.expand(3, -1, -1, -1), strides=(0, *kv.stride()[1:]))
    out = Buffer(torch.bfloat16, q.shape)
    device.run("FlashAttention", [out], [Buffer.of(q), shared, shared, Buffer.of(torch.full((3,), 90))], [0.1, True])
    for b in range(3):
        assert_attends(out.read()[b], q[b], kv[0], kv[0], 0.1)


@pytest.mark.parametrize("queries", [1, 200])
def test_repeats_bit_for_bit(real_device, queries):
    inputs = [Buffer.of(torch.randn(1, 2, tokens, 64).half()) for tokens in (queries, 1500, 1500)]
    first, second = (Buffer(torch.float16, inputs[0].shape) for _ in range(2))
    for out in (first, second):
        real_device.run("FlashAttention", [out], [*inputs, Buffer.of(torch.tensor([1500]))], [0.1, True])
    assert_same_bits(first, second)


def test_the_workspace_does_not_grow_with_the_length(main_device):
    def workspace(tokens):
        heads = Layout(torch.bfloat16, (1, 64, tokens, 128))
        return main_device.create("FlashAttention", *[heads] * 4, Layout(torch.int32, (1,)), 1.0, True).workspace_size

    assert workspace(1 << 20) == workspace(4096)


def test_says_which_tensor_is_wrong(main_device):
    q, k, lengths = (
        Layout(torch.float16, (2, 4, 5, 64)),
        Layout(torch.float16, (2, 2, 9, 64)),
        Layout(torch.int32, (2,)),
    )
    with fails("BAD_TENSOR_SHAPE", "v is [2, 2, 8, 64], but k of shape [2, 2, 9, 64] needs [2, 2, 9, 64]"):
        main_device.create("FlashAttention", q, q, k, Layout(torch.float16, (2, 2, 8, 64)), lengths, 1.0, True)
    with fails("BAD_TENSOR_DTYPE", "total_kv_len is F32"):
        main_device.create("FlashAttention", q, q, k, k, Layout(torch.float32, (2,)), 1.0, True)
