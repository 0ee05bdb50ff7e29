import math
from functools import partial

import pytest
import torch
import torch.nn.functional as F

from scripts import capi
from support import FLOATS, Buffer, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, STEPPED, Row, check_moves, f32, ints, padded, table

MODES = ["constant", "reflect", "replicate", "circular"]
ROWS = [
    Row("images", (3, 7, 13, 45), (2, 3, 1, 4)),
    Row("rows of several tiles", (3, 3300), (5, 70)),
    Row("off alignment", (37, 5, 50), (1, 1, 2, 0), RAGGED, RAGGED),
    Row("rows shorter than a vector", (5, 3), (2, 1)),
    Row("only an outer axis", (4, 6, 33), (0, 0, 0, 0, 3, 2)),
    Row("three outer axes", (3, 4, 5, 20), (0, 0, 1, 2, 2, 1, 1, 1)),
    Row("five axes take two passes", (3, 2, 4, 3, 5), (1, 2, 2, 1, 0, 3, 1, 0, 2, 2)),
    Row("channels last", (2, 24, 6, 7), (1, 1, 2, 2), CHANNELS_LAST, CHANNELS_LAST),
    Row("stepped", (4, 9, 30), (4, 4), STEPPED, STEPPED),
    Row("backwards", (4, 9, 30), (4, 4, 1, 0), BACKWARDS),
    Row("no padding", (4, 9), (0, 0), RAGGED),
    Row("no images", (0, 4, 4), (1, 1)),
]


def settings(amounts, mode, value=0):
    return [ints(amounts), 4 * len(amounts), mode and mode.encode(), value]


def check(device, row, dtype, mode, value=0):
    pad = partial(padded, amounts=row.settings, mode=mode)
    check_moves(device, "Pad", row.bits(dtype), row.y.buffer, pad, settings(row.settings, mode, value), value)


@table(ROWS, FLOATS)
@pytest.mark.parametrize("mode", MODES)
def test_matches_pytorch(main_device, row, dtype, mode):
    check(main_device, row, dtype, mode, -2.7)


def test_on_every_target(device):
    check(device, ROWS[0], torch.bfloat16, "reflect")


def test_no_mode_is_constant(main_device):
    check(main_device, ROWS[0], torch.float32, None, math.inf)


@pytest.mark.parametrize("mode", ["reflection", "Reflect", " "])
def test_an_unknown_mode_is_refused(main_device, mode):
    with fails("BAD_PARAM", f'mode is "{mode}"; need constant, reflect, replicate or circular'):
        main_device.create("Pad", Buffer(torch.float32, (5,)), Buffer(torch.float32, (3,)), *settings((1, 1), mode))


@pytest.mark.parametrize("mode", ["constant", "replicate", "circular"])
def test_padding_may_exceed_the_axis(main_device, mode):
    check(main_device, Row("", (2, 3, 5), (1500, 17, 7, 8)), torch.float32, mode)


def test_an_empty_input_gives_the_constant(main_device):
    check(main_device, Row("", (3, 0), (2, 1)), torch.float32, "constant", 4)


@pytest.mark.parametrize("shape", [(70, 255, 252), (3, 1000, 1500)], ids=str)
@pytest.mark.parametrize("mode", ["constant", "reflect"])
def test_tensors_that_exceed_the_cache(real_device, shape, mode):
    x = torch.randn(shape, device=real_device.torch)
    y = x.new_empty(shape[0], shape[1] + 2, shape[2] + 3)
    capi.TorchOperator(real_device.handle, "Pad", [y, x], settings((1, 2, 1, 1), mode))()
    assert torch.equal(y, F.pad(x, (1, 2, 1, 1), mode))


def test_refusals(main_device):
    def create(y, x, amounts, mode="constant"):
        main_device.create("Pad", y, x, *settings(amounts, mode))

    with fails("BAD_PARAM", "axis 1 is padded by -1 and 2"):
        create(f32(2, 5), f32(2, 4), (-1, 2))
    with fails("BAD_PARAM", "has extent 4", "reflect needs 5"):
        create(f32(2, 8), f32(2, 4), (0, 4), "reflect")
    with fails("BAD_PARAM", "has extent 0"):
        create(f32(2, 1), f32(2, 0), (0, 1), "circular")
    for amounts in ((), (1,), (1,) * 6):
        with fails("BAD_PARAM", f"pad_size is {4 * len(amounts)}"):
            create(f32(2, 4), f32(2, 4), amounts)
    with fails("BAD_TENSOR_SHAPE", "y is [4, 4]", "needs [2, 6]"):
        create(f32(4, 4), f32(2, 4), (1, 1))
    with fails("NULL_POINTER", "pad"):
        main_device.create("Pad", f32(2, 4), f32(2, 4), None, 8, None, 0)
