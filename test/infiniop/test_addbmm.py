import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_within_ulps, constant, each, fails, normal

# The shape is B, N, M and P. The strides are those of batch2.
CASES = [
    Case("small", (3, 5, 7, 9)),
    Case("several blocks", (4, 270, 80, 110)),
    Case("one batch, in place", (1, 16, 16, 16), in_place=True),
    Case("overlapping elements", (4, 6, 5, 8), strides=(40, 1, 1)),
    Case("one matrix for all batches", (3, 6, 5, 8), strides=(0, 8, 1)),
    Case("column-major output", (2, 7, 9, 30), out_strides=(1, 8)),
    Case("stepped output, in place", (2, 4, 3, 5), out_strides=(20, 2), in_place=True),
    Case("no batches", (0, 4, 3, 5)),
]


def check(device, case, dtype, beta):
    batches, n, m, p = case.shape
    x = Buffer(dtype, (n, p), case.out_strides, values=normal() if beta else constant(torch.nan))
    out = x if case.in_place else Buffer(dtype, (n, p), case.out_strides)
    a = Buffer(dtype, (batches, n, m), values=normal())
    b = Buffer(dtype, (batches, m, p), case.strides, values=normal())
    want = torch.addbmm(x.double(), a.double(), b.double(), beta=beta, alpha=1.5)
    size = torch.addbmm(x.double().abs(), a.double().abs(), b.double().abs(), beta=beta, alpha=1.5)
    device.run("Addbmm", [out], [x, a, b], [1.5, beta])
    assert_within_ulps(out, want, 8, scale=size)


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    check(device, case, dtype, beta=0.75)


@each(CASES, [torch.float32, torch.float64])
def test_a_zero_beta_ignores_the_input(main_device, case, dtype):
    check(main_device, case, dtype, beta=0)


@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 3, 5), (2, 4, 6)], ids=str)
def test_refuses_shapes(main_device, shape):
    out = Layout(torch.float32, (3, 5))
    with fails("BAD_TENSOR_SHAPE", "need [B, N, M], [B, M, P] and [N, P]"):
        main_device.create("Addbmm", out, out, Layout(torch.float32, (2, 3, 4)), Layout(torch.float32, shape), 1, 1)
