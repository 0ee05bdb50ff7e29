import math

import pytest
import torch

from scripts.capi import Layout
from support import FLOATS_UP_TO_32, Buffer, Case, assert_same_bits, assert_within_ulps, each, fails

CASES = [
    Case("one row", (128,)),
    Case("decode", (7, 8, 128)),
    Case("a prompt in place", (2, 4, 300, 64), in_place=True),
    Case("head-major parts", (9, 4, 32), strides=(32, 288, 1)),
    Case("odd rows off alignment", (11, 3, 37), offset=1, in_place=True),
    Case("no dense rows", (5, 3, 8), out_strides=(1, 5, 15)),
    Case("rows of one", (40, 1)),
    Case("empty rows", (3, 0)),
    Case("no rows", (0, 4, 64)),
]


@each(CASES, FLOATS_UP_TO_32)
@pytest.mark.parametrize("with_lse", [True, False], ids=["lse", "no lse"])
def test_matches_pytorch(device, case, dtype, with_lse):
    (out_a, out), out_b = case.input_and_output(dtype), case.input(dtype)
    lse_a, lse_b = (Buffer.of(torch.randn(case.shape[:-1]) * 2 + 200) for _ in range(2))
    lse = lse_b if case.in_place else Buffer(torch.float32, case.shape[:-1])
    sums = torch.stack([lse_a.double(), lse_b.double()])
    terms = sums.softmax(0)[..., None] * torch.stack([out_a.double(), out_b.double()])
    device.run("MergeAttention", [out, lse if with_lse else None], [out_a, lse_a, out_b, lse_b])
    assert_within_ulps(out, terms.sum(0), 8, scale=terms.abs().sum(0))
    if with_lse:
        assert_within_ulps(lse, sums.logsumexp(0), 2)


@each(dtypes=FLOATS_UP_TO_32)
def test_parts_without_keys_or_weight(device, dtype):
    a, b = torch.randn(2, 5, 24).to(dtype)
    a[0], b[1], a[2], b[2] = math.nan, math.inf, -math.inf, math.nan
    lse_a, lse_b = torch.tensor([[-math.inf, -300, -math.inf, 1e30, -1e30], [5, -math.inf, -math.inf, 0, 0]])
    out, lse = Buffer(dtype, a.shape), Buffer(torch.float32, (5,))
    device.run("MergeAttention", [out, lse], [*map(Buffer.of, (a, lse_a, b, lse_b))])
    assert_same_bits(out, torch.stack([b[0], a[1], torch.zeros_like(a[2]), a[3], b[4]]))
    assert_same_bits(lse, torch.maximum(lse_a, lse_b))


def test_says_what_is_wrong(main_device):
    out, lse = Layout(torch.float16, (5, 2, 8)), Layout(torch.float32, (5, 2))
    with fails("BAD_TENSOR_SHAPE", "lse_a is [2, 5], but out_a of shape [5, 2, 8] needs [5, 2]"):
        main_device.create("MergeAttention", out, None, out, Layout(torch.float32, (2, 5)), out, lse)
    with fails("BAD_TENSOR_DTYPE", "lse_b is F16 and lse_a is F32"):
        main_device.create("MergeAttention", out, lse, out, lse, out, Layout(torch.float16, (5, 2)))
