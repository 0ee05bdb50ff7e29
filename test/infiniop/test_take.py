import math

import pytest
import torch

from scripts import capi
from support import FLOATS, Buffer, assert_same_bits, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, STEPPED, Row, f32, moved, table

# The setting is the shape of the indices.
ROWS = [
    Row("a matrix", (40, 50), (700,)),
    Row("enough for several threads", (1000,), (30, 1001)),
    Row("counts in the order of the shape", (4, 5, 6), (3, 70), CHANNELS_LAST, RAGGED),
    Row("backwards", (90,), (50,), BACKWARDS, STEPPED),
    Row("high ranks", (2, 3, 2, 3, 2), (2, 2, 3, 2, 5), RAGGED, RAGGED),
    Row("scalars", (), ()),
    Row("no indices", (5,), (0,)),
]


@table(ROWS, [*FLOATS, torch.int8, torch.uint16, torch.int32, torch.uint64])
@pytest.mark.parametrize("index_type", [torch.int32, torch.int64], ids=str)
def test_matches_pytorch(main_device, row, dtype, index_type):
    x, y = row.bits(dtype), row.y.buffer(dtype, row.settings)
    indices = row.y.buffer(
        index_type, row.settings, torch.randint(-math.prod(row.shape), math.prod(row.shape), row.settings)
    )
    main_device.run("Take", [y], [x, indices])
    assert_same_bits(y, moved(x, lambda numbers: numbers.take(indices.read().long())))


def test_one_bad_index_among_many(device):
    indices = torch.randint(6, (100_000,))
    indices[77_777] = 2**32
    with fails("BAD_PARAM", f"indices holds {2**32}; need -6 to 5"):
        device.run("Take", [Buffer(torch.float32, indices.shape)], [Buffer.of(torch.ones(6)), Buffer.of(indices)])


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "input is [0], which has no element to take"):
        main_device.create("Take", f32(2), f32(0), capi.Layout(torch.int64, (2,)))
    with fails("BAD_TENSOR_DTYPE", "indices is F32"):
        main_device.create("Take", f32(2), f32(5), f32(2))
    with fails("BAD_TENSOR_SHAPE", "output is [2]", "needs [3]"):
        main_device.create("Take", f32(2), f32(5), capi.Layout(torch.int64, (3,)))
