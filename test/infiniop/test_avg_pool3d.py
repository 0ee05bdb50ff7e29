from functools import partial

from support import FLOATS, fails
from support.gather import CHANNELS_LAST, RAGGED, Row, check_blends, f32, longs, pooled, table

# The settings are the kernel, the stride and the padding.
ROWS = [
    Row("every setting differs", (2, 5, 7, 9, 31), ((2, 3, 4), (1, 2, 3), (1, 0, 2))),
    Row("no stride and no padding", (1, 3, 4, 6, 40), ((2, 2, 2), None, None)),
    Row("off alignment", (2, 2, 5, 5, 19), ((3, 3, 3), (1, 1, 1), (1, 1, 1)), RAGGED, RAGGED),
    Row("only the height", (2, 2, 3, 8, 11), ((1, 3, 1), (1, 2, 1), None)),
    Row("windows wholly in the padding", (1, 2, 2, 2, 3), ((1, 2, 2), (1, 1, 1), (2, 3, 3))),
    Row("the whole volume, and padding behind it", (2, 3, 3, 4, 5), ((3, 4, 5), (9, 9, 9), (0, 1, 0))),
    Row("channels last", (2, 17, 4, 4, 6), ((2, 2, 3), None, (1, 1, 1)), CHANNELS_LAST, CHANNELS_LAST),
    Row("no images", (0, 2, 2, 2, 2), ((2, 2, 2), None, None)),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    kernel, stride, padding = row.settings
    pool = partial(pooled, kernel=kernel, stride=stride or kernel, padding=padding or (0, 0, 0))
    create = [setting and longs(setting) for setting in row.settings]
    check_blends(main_device, "AvgPool3d", row.numbers(dtype), row.y.buffer, pool, create)


def test_refusals(main_device):
    create = partial(main_device.create, "AvgPool3d", f32(1, 1, 2, 2, 2), f32(1, 1, 4, 4, 4))
    with fails("BAD_PARAM", "kernel_size is NULL"):
        create(None, None, None)
    with fails("BAD_PARAM", "on axis 3", "the stride 0"):
        create(longs((2, 2, 2)), longs((2, 0, 2)), None)
    with fails("BAD_PARAM", "does not fit axis 4"):
        create(longs((2, 2, 5)), None, None)
