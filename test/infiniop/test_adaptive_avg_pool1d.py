from functools import partial

import torch
import torch.nn.functional as F

from scripts import capi
from support import FLOATS, Buffer, constant, each, fails
from support.gather import ADAPTIVE_ROWS, check_blends, f32, table


def check(device, row, dtype):
    pool = partial(F.adaptive_avg_pool1d, output_size=row.settings)
    check_blends(device, "AdaptiveAvgPool1d", row.numbers(dtype), row.y.buffer, pool)


@table(ADAPTIVE_ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    check(main_device, row, dtype)


@each(dtypes=FLOATS)
def test_on_every_cpu_target(cpu, dtype):
    for row in ADAPTIVE_ROWS[:6]:
        check(cpu, row, dtype)


def test_parts_of_parts_are_summed_in_f32(main_device):
    x, y = Buffer(torch.float16, (1, 5_000_000), (0, 0), values=constant(60000)), Buffer(torch.float16, (1, 1))
    main_device.run("AdaptiveAvgPool1d", [y], [x])
    assert y.read().item() == 60000


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "output is [3, 2]", "needs [2, 2]"):
        main_device.create("AdaptiveAvgPool1d", f32(3, 2), f32(2, 8))
    with fails("BAD_TENSOR_SHAPE", "axis 1 is resized, so it cannot be empty"):
        main_device.create("AdaptiveAvgPool1d", f32(2, 2), f32(2, 0))
    with fails("BAD_TENSOR_SHAPE", "need rank 2 or more"):
        main_device.create("AdaptiveAvgPool1d", f32(2), f32(8))
    with fails("BAD_TENSOR_DTYPE", "input is I32"):
        main_device.create("AdaptiveAvgPool1d", *(capi.Layout(torch.int32, (2, n)) for n in (2, 8)))
