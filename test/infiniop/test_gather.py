import pytest
import torch

from scripts import capi
from support import Buffer, assert_same_bits, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, WORDS, Row, f32, table

# The settings are the axis, the shape of y and that of the indices.
ROWS = [
    Row("elements of rows", (5, 70), (-1, (5, 33), (5, 33)), RAGGED, RAGGED),
    Row("elements of a part of the columns", (9, 6, 7), (0, (20, 4, 5), (20, 4, 5)), BACKWARDS),
    Row("whole slices", (3, 9, 40), (1, (3, 12, 40), (12, 1))),
    Row("channels that are last", (2, 9, 5), (1, (2, 4, 5), (4, 1)), CHANNELS_LAST, CHANNELS_LAST),
    Row("shared between threads", (300, 301), (1, (300, 301), (301,))),
    Row("one element", (4,), (0, (1,), ())),
    Row("no indices", (4, 0), (1, (4, 0), (0,))),
]


@table(ROWS, [torch.uint8, torch.bfloat16, torch.float32, torch.float64])
def test_matches_pytorch(real_device, row, dtype):
    axis, shape, listed = row.settings
    x, y = row.bits(dtype), row.y.buffer(dtype, shape)
    index_type = torch.int32 if dtype is torch.float32 else torch.int64
    indices = Buffer.of(torch.randint(max(row.shape[axis], 1), listed, dtype=index_type))
    real_device.run("Gather", [y], [x, indices], [axis])
    assert_same_bits(
        y, x.read().view(WORDS[dtype.itemsize]).gather(axis, indices.read().long().expand(shape)).view(dtype)
    )


@pytest.mark.parametrize(
    ("y", "x", "message"),
    [((3, 5), (3, 4), "exceeds x"), ((3, 4), (0, 4), "no element to gather"), ((2, 4), (3, 4), "broadcast")],
)
def test_refusals(main_device, y, x, message):
    with fails("BAD_TENSOR_SHAPE", message):
        main_device.create("Gather", f32(*y), f32(*x), capi.Layout(torch.int32, (3, 1)), 0)
