import ctypes

import pytest
import torch.nn.functional as F

from scripts import capi
from support import FLOATS, assert_same_bits, assert_within_ulps, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, Row, f32, table

# The settings are PyTorch's mode, the size or the factors, and align_corners.
ROWS = [
    Row("cubic, larger", (2, 3, 7, 9), ("bicubic", (15, 40), False), RAGGED, RAGGED),
    Row("cubic, between corners", (2, 20, 9, 8), ("bicubic", (4, 1), True), CHANNELS_LAST, CHANNELS_LAST),
    Row("cubic, by factors", (1, 2, 5, 9), ("bicubic", (1.1, 0.7), False), BACKWARDS),
    Row("cubic, in tiles", (2, 5, 8, 8), ("bicubic", (256, 512), False)),
    Row("cubic, of the same size", (1, 2, 5, 9), ("bicubic", (5, 9), False)),
    Row("a factor for each axis", (1, 2, 5, 9), ("bilinear", (1.5, 2.3), False)),
    Row("centres", (2, 3, 7, 90), ("nearest-exact", (11, 37), False), RAGGED, RAGGED),
    Row(
        "centres, by factors", (2, 9, 3, 4, 5), ("nearest-exact", (1.3, 0.6, 2.5), False), CHANNELS_LAST, CHANNELS_LAST
    ),
]


def doubles(*factors):
    return capi.array(ctypes.c_double, factors)


@table(ROWS, FLOATS)
def test_matches_pytorch(real_device, row, dtype):
    mode, target, corners = row.settings
    x, has_factors = row.numbers(dtype), isinstance(target[0], float)
    options = {"scale_factor" if has_factors else "size": target, "align_corners": corners or None}
    want = F.interpolate(x.read().float() if mode == "nearest-exact" else x.double(), mode=mode, **options)
    y = row.y.buffer(dtype, want.shape)
    real_device.run(
        "Resize", [y], [x], [mode.removeprefix("bi").encode(), doubles(*target) if has_factors else None, corners]
    )
    if mode == "nearest-exact":
        assert_same_bits(y, want.to(dtype))
    else:
        assert_within_ulps(y, want, 16, scale=4)


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ((b"bicubic", None, 0), "BAD_PARAM", 'mode is "bicubic"'),
        ((b"area", None, 1), "BAD_PARAM", "align_corners is set"),
        ((b"cubic", doubles(2, -1), 0), "BAD_PARAM", "an entry of scales is -1"),
        ((b"cubic", doubles(2, 3), 0), "BAD_TENSOR_SHAPE", "scales need [1, 2, 6, 12]"),
    ],
)
def test_refusals(main_device, settings, status, message):
    with fails(status, message):
        main_device.create("Resize", f32(1, 2, 6, 8), f32(1, 2, 3, 4), *settings)
