import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails, normal, uniform
from support.scatter import ADD, ASSIGN, MULTIPLY, assert_scattered

# Each with the shape of the updates. The strides are those of the indices.
CASES = {
    Case("rows", (300, 70)): (300, 150),
    Case("columns", (40, 130), axis=0): (55, 130),
    Case("fewer lines than the output", (5, 20, 9), axis=1, out_strides=(1, 50, 5), out_offset=1): (4, 33, 7),
    Case("few long lines", (3, 500), in_place=True): (2, 6000),
    Case("one update in each long line", (6, 20000)): (6, 1),
    Case("a line that needs a block of its own", (3, 2000)): (3, 900),
    Case("more columns than fill whole blocks", (9, 1203), axis=0): (12, 1203),
    Case("long columns", (2100, 300), axis=0, in_place=True): (300, 300),
    Case("broadcast indices", (3, 30, 48), strides=(400, 1, 0), axis=1): (3, 300, 48),
    Case("one target", (4, 1)): (4, 100),
    Case("long runs of one target", (3, 9)): (3, 1300),
    Case("no updates", (4, 5)): (4, 0),
}


def check(device, case, dtype, reduction, index_type=torch.int64):
    start = Buffer(dtype, case.shape, values=normal())
    output, extent = start if case.in_place else case.output(dtype), case.shape[case.axis]
    indices = Buffer.of(torch.randint(-extent, extent, CASES[case], dtype=index_type), case.strides)
    updates = Buffer(dtype, CASES[case], values=uniform(0.5, 1.5) if reduction == MULTIPLY else normal())
    before = start.read()
    device.run("Scatter", [output], [start, indices, updates], [case.axis, reduction])
    assert_scattered(output, before, case.axis, indices.read(), updates.read(), reduction)


@each(CASES, [torch.bfloat16, torch.float32])
@pytest.mark.parametrize("reduction", [ASSIGN, ADD, MULTIPLY])
def test_matches_pytorch(device, case, dtype, reduction):
    check(device, case, dtype, reduction)


@each(list(CASES)[2:4], [torch.float16, torch.float64])
@pytest.mark.parametrize("reduction", [ASSIGN, ADD, MULTIPLY])
def test_dtypes(main_device, case, dtype, reduction):
    check(main_device, case, dtype, reduction, torch.int32)


@each(list(CASES)[:-1])
def test_one_index_out_of_range(main_device, case):
    x, extent = Buffer(torch.float32, case.shape, values=normal()), case.shape[case.axis]
    indices = torch.zeros(CASES[case], dtype=torch.int64)
    indices[-1, -1] = extent
    inputs = [x, Buffer.of(indices, case.strides), Buffer(torch.float32, CASES[case], values=normal())]
    with fails("BAD_PARAM", f"indices holds {extent}; need {-extent} to {extent - 1}"):
        main_device.run("Scatter", [x], inputs, [case.axis, ADD])


def test_refusals(main_device):
    x, tall = Layout(torch.float32, (4, 6)), (5, 6)
    with fails("BAD_PARAM", "reduction is 3"):
        main_device.create("Scatter", x, x, Layout(torch.int64, (4, 6)), x, 0, 3)
    with fails("BAD_TENSOR_SHAPE", "indices is [5, 6], which exceeds input [4, 6] on axis 0"):
        main_device.create("Scatter", x, x, Layout(torch.int64, tall), Layout(torch.float32, tall), 1, 0)
    with fails("BAD_TENSOR_SHAPE", "updates is [4, 6]"):
        main_device.create("Scatter", x, x, Layout(torch.int64, tall), x, 0, 0)
