from functools import partial

import torch
import torch.nn.functional as F

from scripts import capi
from support import FLOATS, fails
from support.gather import CHANNELS_LAST, RAGGED, STEPPED, Row, check_moves, f32, nearest, table

ROWS = [
    Row("doubling", (2, 5, 7, 21), (14, 42)),
    Row("uneven", (3, 2, 9, 26), (20, 87), RAGGED, RAGGED),
    Row("shrinking", (2, 2, 30, 200), (7, 23)),
    Row("rank 3 resizes one axis", (2, 3, 700), (1501,)),
    Row("rank 2 resizes both", (5, 6), (11, 40), STEPPED, STEPPED),
    Row("the product is rounded to F32", (1, 2, 26), (22,)),
    Row("one pixel", (2, 3, 1, 1), (5, 19)),
    Row("channels last", (2, 24, 3, 4), (6, 9), CHANNELS_LAST, CHANNELS_LAST),
    Row("the same size", (2, 3, 4, 5), (4, 5)),
    Row("no images", (0, 3, 4, 5), (8, 9)),
]


@table(ROWS, [*FLOATS, torch.int8, torch.uint8, torch.uint16, torch.int32, torch.int64])
def test_matches_pytorch(main_device, row, dtype):
    check_moves(main_device, "UpsampleNearest", row.bits(dtype), row.y.buffer, partial(nearest, size=row.settings))


def test_tensors_that_exceed_the_cache(real_device):
    x = torch.randn(1, 70, 100, 101, device=real_device.torch)
    want = F.interpolate(x, (256, 303))
    y = torch.empty_like(want)
    capi.TorchOperator(real_device.handle, "UpsampleNearest", [y, x])()
    assert torch.equal(y, want)


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "needs [2, 3, 8]"):
        main_device.create("UpsampleNearest", f32(2, 6, 8), f32(2, 3, 4))
    with fails("BAD_TENSOR_SHAPE", "need rank 2 to 4"):
        main_device.create("UpsampleNearest", f32(8), f32(4))
    with fails("BAD_TENSOR_SHAPE", "cannot be empty"):
        main_device.create("UpsampleNearest", f32(0, 4), f32(2, 2))
