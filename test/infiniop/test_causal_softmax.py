import math

import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_within_ulps, constant, each, fails
from support.softmax import softmax, softmax_ulps

CASES = [
    Case("tiny", (3, 3)),
    Case("one decode token", (8, 1, 203)),
    Case("history before the new tokens", (4, 37, 203)),
    Case("padded rows and batches", (3, 20, 64), strides=(2000, 70, 1), out_strides=(1500, 65, 1)),
    Case("in place", (2, 203, 203), offset=1, in_place=True),
    Case("heads as a fourth dimension", (2, 3, 17, 24)),
    Case("column-major", (40, 203), strides=(1, 40), out_strides=(1, 40)),
    Case("more batches than a grid's y", (70_000, 1, 2), values=constant(0)),
    *(Case(f"{n} is next to a block's width", (n, n), values=constant(0)) for n in (1023, 1024, 1025)),
    Case("long context", (5, 70_001)),
    Case("huge context", (2, 700_001)),
    Case("no rows", (2, 0, 5)),
]


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    rows, columns = case.shape[-2:]
    masked = torch.ones(rows, columns, dtype=torch.bool).triu(columns - rows + 1)
    values = case.values(case.shape).to(dtype).masked_fill(masked, math.nan)  # They must not be looked at.
    x = Buffer.of(values, case.strides, case.offset)
    y = x if case.in_place else case.output(dtype)
    device.run("CausalSoftmax", [y], [x])
    want = softmax(values.double().masked_fill(masked, -math.inf), -1)
    assert_within_ulps(y, want, softmax_ulps(want), scale=0)
    assert (y.read()[..., masked] == 0).all()


def test_refuses_more_rows_than_columns(main_device):
    x = Layout(torch.float32, (4, 3))
    with fails("BAD_TENSOR_SHAPE", "x is [4, 3]; need at least as many columns as rows"):
        main_device.create("CausalSoftmax", x, x)
