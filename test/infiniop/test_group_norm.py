import torch
import torch.nn.functional as F

from support import FLOATS, Buffer, assert_within_ulps, fails, normal
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, Row, f32, table

# The setting is the groups.
ROWS = [
    Row("images", (2, 12, 7, 9), 3, RAGGED, RAGGED),
    Row("channels last", (2, 40, 7, 9), 4, CHANNELS_LAST, CHANNELS_LAST),
    Row("an instance norm", (2, 3, 30001), 3),
    Row("no spatial axis", (5, 64), 2, BACKWARDS),
    Row("no images", (0, 4, 3), 2),
]


@table(ROWS, FLOATS)
def test_matches_pytorch(real_device, row, dtype):
    x, y = row.x.buffer(dtype, row.shape, normal(3, 2)), row.y.buffer(dtype, row.shape)
    weight, bias = (Buffer(t, row.shape[1:2], values=normal()) for t in (torch.float32, dtype))
    real_device.run("GroupNorm", [y], [x, weight, bias], [row.settings, 0.1])
    assert_within_ulps(y, F.group_norm(x.double(), row.settings, weight.double(), bias.double(), 0.1), 8, scale=4)


def test_a_large_mean_in_place(main_device):
    x = CHANNELS_LAST.buffer(torch.float32, (1, 2, 3), torch.tensor([[[10000.0, 10001, 10002], [10004, 10005, 10006]]]))
    want = F.group_norm(x.double(), 1)
    main_device.run("GroupNorm", [x], [x, None, None], [1, 1e-5])
    assert_within_ulps(x, want, 8)


def test_refusals(main_device):
    with fails("BAD_PARAM", "groups is 4", "6 channels"):
        main_device.create("GroupNorm", f32(2, 6), f32(2, 6), None, None, 4, 0)
    with fails("BAD_TENSOR_SHAPE", "weight is [3]"):
        main_device.create("GroupNorm", f32(2, 6), f32(2, 6), f32(3), None, 3, 0)
    with fails("BAD_PARAM", "epsilon is -1"):
        main_device.create("GroupNorm", f32(2, 6), f32(2, 6), None, None, 3, -1)
