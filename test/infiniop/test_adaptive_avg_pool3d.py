import torch
import torch.nn.functional as F

from support import FLOATS, Buffer, fails
from support.gather import CHANNELS_LAST, DENSE, RAGGED, STEPPED, Row, check_blends, f32, longs, table

ROWS = [
    Row("uneven windows", (2, 5, 7, 9, 23), (3, 4, 10)),
    Row("global", (3, 7, 4, 7, 7), (1, 1, 1)),
    Row("global, with padded rows", (2, 3, 4, 5, 70), (1, 1, 1), RAGGED),
    Row("global, in parts", (1, 2, 9, 40, 41), (1, 1, 1)),
    Row("parts on two axes", (1, 2, 7, 61, 90), (2, 1, 1), RAGGED, RAGGED),
    Row("only the depth", (2, 2, 9, 4, 11), (2, 4, 11)),
    Row("enlarging", (1, 2, 2, 3, 4), (3, 7, 9), STEPPED, STEPPED),
    Row("channels last", (2, 19, 4, 6, 6), (2, 4, 1), CHANNELS_LAST, CHANNELS_LAST),
    Row("no images", (0, 2, 3, 3, 3), (1, 2, 3)),
]


def check(device, x, make_y, size):
    check_blends(device, "AdaptiveAvgPool3D", x, make_y, lambda x: F.adaptive_avg_pool3d(x, size), [longs(size)])


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    check(main_device, row.numbers(dtype), row.y.buffer, row.settings)


def test_x_may_overlap_itself(device):
    check(device, Buffer.of(torch.randn(2, 3, 4, 5, 9), (7, 0, 3, 2, 1)), DENSE.buffer, (3, 2, 4))


def test_refusals(main_device):
    y, x = f32(1, 2, 1, 2, 3), f32(1, 2, 4, 4, 4)
    with fails("NULL_POINTER", "output_size"):
        main_device.create("AdaptiveAvgPool3D", y, x, None)
    with fails("BAD_TENSOR_SHAPE", "output_size need [1, 2, 3, 2, 1]"):
        main_device.create("AdaptiveAvgPool3D", y, x, longs((3, 2, 1)))
    with fails("BAD_TENSOR_SHAPE", "need rank 5"):
        main_device.create("AdaptiveAvgPool3D", y, f32(2, 4, 4, 4), longs((1, 2, 3)))
