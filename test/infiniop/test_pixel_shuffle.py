import torch.nn.functional as F

from support import FLOATS, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, STEPPED, Row, check_moves, f32, table

ROWS = [
    Row("by 2", (2, 12, 5, 37), 2),
    Row("by 3, off alignment", (3, 18, 4, 11), 3, RAGGED, RAGGED),
    Row("by 4, rows of several tiles", (1, 16, 2, 300), 4),
    Row("by 1", (2, 3, 4, 5), 1),
    Row("one pixel", (2, 8, 1, 1), 2),
    Row("channels last", (2, 40, 3, 5), 2, CHANNELS_LAST, CHANNELS_LAST),
    Row("from channels last", (2, 8, 3, 20), 2, CHANNELS_LAST),
    Row("backwards", (2, 4, 3, 20), 2, BACKWARDS, STEPPED),
    Row("no images", (0, 4, 3, 3), 2),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    r = row.settings
    check_moves(main_device, "PixelShuffle", row.bits(dtype), row.y.buffer, lambda x: F.pixel_shuffle(x, r), [r])


def test_refusals(main_device):
    with fails("BAD_PARAM", "upscale_factor is 0"):
        main_device.create("PixelShuffle", f32(1, 1, 2, 2), f32(1, 4, 1, 1), 0)
    with fails("BAD_TENSOR_SHAPE", "need a multiple of 4 channels"):
        main_device.create("PixelShuffle", f32(1, 1, 2, 2), f32(1, 6, 1, 1), 2)
    with fails("BAD_TENSOR_SHAPE", "needs [1, 1, 2, 2]"):
        main_device.create("PixelShuffle", f32(1, 1, 4, 1), f32(1, 4, 1, 1), 2)
