import torch
import torch.nn.functional as F

from support import FLOATS, Buffer, assert_within_ulps, fails, normal, uniform
from support.gather import CHANNELS_LAST, RAGGED, Row, f32, table

# The setting is whether there are a weight and a bias.
ROWS = [
    Row("images", (2, 5, 7, 9), True, RAGGED, RAGGED),
    Row("channels last", (2, 40, 7), True, CHANNELS_LAST, CHANNELS_LAST),
    Row("only the statistics", (3, 20), False),
    Row("no channels", (2, 0, 3), False),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(real_device, row, dtype):
    x, y = row.x.buffer(dtype, row.shape, normal(100, 2)), row.y.buffer(dtype, row.shape)
    mean, variance = (Buffer(torch.float32, row.shape[1:2], values=v) for v in (normal(100, 1), uniform(0.5, 4)))
    affine = [Buffer(dtype, row.shape[1:2], values=normal()) if row.settings else None for _ in range(2)]
    real_device.run("BatchNorm", [y], [x, *affine, mean, variance], [0.1])
    # PyTorch folds the mean into the bias, which cancels digits.
    centred = x.double() - mean.double().view(-1, *[1] * (len(row.shape) - 2))
    want = F.batch_norm(centred, 0 * mean.double(), variance.double(), *(t and t.double() for t in affine), eps=0.1)
    assert_within_ulps(y, want, 8, scale=4)


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "variance is [2]"):
        main_device.create("BatchNorm", f32(2, 6), f32(2, 6), None, None, f32(6), f32(2), 0)
    with fails("BAD_TENSOR_SHAPE", "x is [6]"):
        main_device.create("BatchNorm", f32(6), f32(6), None, None, f32(6), f32(6), 0)
