from functools import partial

import torch.nn.functional as F

from support import FLOATS, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, STEPPED, Row, check_moves, f32, ints, table

# The settings are the kernel, the strides, the paddings and the dilations.
ROWS = [
    Row("3 x 3", (2, 5, 9, 40), ((3, 3), (1, 1), (1, 1), (1, 1))),
    Row("every setting differs", (3, 2, 17, 31), ((2, 5), (3, 2), (4, 1), (2, 3)), RAGGED, RAGGED),
    Row("patches", (2, 3, 16, 24), ((4, 4), (4, 4), (0, 0), (1, 1))),
    Row("one window", (2, 3, 4, 20), ((4, 20), (1, 1), (0, 0), (1, 1))),
    Row("windows wholly in the padding", (1, 2, 1, 2), ((2, 2), (1, 2), (3, 9), (1, 1))),
    Row("rows of several tiles", (1, 2, 2, 2100), ((2, 3), (1, 1), (0, 2), (1, 2))),
    Row("channels last", (2, 6, 7, 8), ((3, 2), (1, 1), (1, 0), (1, 1)), CHANNELS_LAST, CHANNELS_LAST),
    Row("backwards", (2, 2, 6, 25), ((3, 3), (2, 1), (1, 1), (1, 1)), BACKWARDS, STEPPED),
    Row("no images", (0, 2, 4, 4), ((2, 2), (1, 1), (0, 0), (1, 1))),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    kernel, strides, paddings, dilations = row.settings
    unfold = partial(F.unfold, kernel_size=kernel, dilation=dilations, padding=paddings, stride=strides)
    check_moves(main_device, "Unfold", row.bits(dtype), row.y.buffer, unfold, list(map(ints, row.settings)))


def test_refusals(main_device):
    def create(y, kernel, strides=(1, 1)):
        main_device.create("Unfold", y, f32(1, 2, 4, 4), kernel and ints(kernel), *map(ints, (strides, (0, 0), (1, 1))))

    with fails("BAD_PARAM", "size 5", "does not fit axis 3"):
        create(f32(1, 10, 4), (1, 5))
    with fails("BAD_PARAM", "the stride 0"):
        create(f32(1, 8, 9), (2, 2), (0, 1))
    with fails("BAD_TENSOR_SHAPE", "needs [1, 8, 9]"):
        create(f32(1, 9, 8), (2, 2))
    with fails("NULL_POINTER", "kernel_sizes"):
        create(f32(1, 8, 9), None)
