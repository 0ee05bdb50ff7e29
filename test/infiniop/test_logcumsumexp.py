import pytest
import torch

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, constant, each, fails, normal
from support.scans import check_logcumsumexp

INF, NAN = torch.inf, torch.nan

CASES = [
    Case("rows", (70, 300)),
    Case("short rows", (100, 7)),
    Case("columns", (50, 130), axis=0),
    Case("middle axis", (3, 41, 37), axis=1),
    Case("one long row", (70001,)),
    Case("few long columns", (5000, 3), axis=0),
    Case("many long columns", (2100, 40), axis=0),
    Case("padded and off alignment", (5, 203), strides=(210, 1), offset=1, out_strides=(205, 1), out_offset=2),
    Case("transposed output", (40, 50), out_strides=(1, 40)),
    Case("in place", (3, 3000), in_place=True),
    Case("exponentials overflow", (4, 600), values=normal(0, 3000)),
    Case("infinities", (2, 6), values=constant([[-INF, -INF, 0, -INF, 1, -INF], [0, INF, 1, INF, -INF, 2]])),
    Case("a masked start", (3000,), values=constant([-INF] * 2500 + [1] * 500)),
    Case("small terms after a large one", (2, 4000), values=constant([0] + [-17] * 3999)),
    Case("NaN", (5,), values=constant([1, -INF, NAN, INF, 2])),
    Case("scalar", ()),
    Case("nothing to do", (3, 0)),
]


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    x, y = case.input_and_output(dtype)
    check_logcumsumexp(device, y, x, case.axis, exclusive=0, reverse=0)


@each(CASES, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize(("exclusive", "reverse"), [(1, 0), (0, 2), (1, 1)])
def test_flags(main_device, case, dtype, exclusive, reverse):
    x, y = case.input_and_output(dtype)
    check_logcumsumexp(main_device, y, x, case.axis, exclusive, reverse)


def test_a_sum_of_millions_of_terms_keeps_growing(main_device):
    count = 1 << 21
    x, y = Buffer(torch.float32, (count,), (0,), values=constant(0.3)), Buffer(torch.float32, (count,))
    main_device.run("LogCumSumExp", [y], [x], [0, 0, 0])
    torch.testing.assert_close(y.read(), (torch.arange(1.0, count + 1).double().log() + 0.3).float(), rtol=1e-6, atol=0)


def test_refusals(main_device):
    x = Layout(torch.float32, (2, 3))
    with fails("BAD_PARAM", "axis is 2"):
        main_device.create("LogCumSumExp", x, x, 2, 0, 0)
    with fails("BAD_TENSOR_SHAPE", "y is [3, 2]"):
        main_device.create("LogCumSumExp", Layout(torch.float32, (3, 2)), x, 0, 0, 0)
    with fails("BAD_TENSOR_DTYPE", "x is I32"):
        main_device.create("LogCumSumExp", *[Layout(torch.int32, (2,))] * 2, 0, 0, 0)
