import math

import pytest
import torch

from scripts import capi
from support import FLOATS, Buffer, assert_same_bits, assert_within_ulps, fails
from support.gather import BACKWARDS, CHANNELS_LAST, RAGGED, Row, f32, table

# The setting is the reduced axes.
ROWS = [
    Row("rows", (7, 1003), (1,), RAGGED, RAGGED),
    Row("columns", (2, 37, 5, 6), (2, 3), CHANNELS_LAST),
    Row("axes that lie apart", (3, 4, 50), (0, 2), BACKWARDS),
    Row("everything, shared between threads", (3, 40001), (0, 1)),
    Row("nothing", (3, 5), ()),
]


def rows_of(x, axes):
    """With the reduced axes as one, the last; and the shape of the results."""
    shape = [1 if d in axes else extent for d, extent in enumerate(x.shape)]
    return x.movedim(axes, tuple(range(-len(axes), 0))).reshape(math.prod(shape), -1), shape


@table(ROWS, FLOATS)
@pytest.mark.parametrize("operation", ["mean", "max", "min"])
def test_values(real_device, row, dtype, operation):
    x = row.numbers(dtype)
    rows, shape = rows_of(x.double(), row.settings)
    y = row.y.buffer(dtype, shape)
    real_device.run("Reduce", [y, None], [x], [operation.encode()])
    if operation == "mean":
        assert_within_ulps(y, rows.mean(1).view(shape), 4, scale=1)
    else:
        assert_same_bits(y, getattr(rows, f"a{operation}")(1).view(shape).to(dtype))


@pytest.mark.parametrize("row", ROWS, ids=str)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int64, torch.uint8, torch.bool], ids=capi.DTYPE_NAMES.get)
@pytest.mark.parametrize("operation", ["max", "min"])
def test_the_first_of_equal_extremes(real_device, row, dtype, operation):
    x = row.x.buffer(dtype, row.shape, torch.randint(-9, 9, row.shape).to(dtype))
    rows, shape = rows_of(x.read(), row.settings)
    y, indices = row.y.buffer(dtype, shape), row.y.buffer(torch.int32, shape)
    real_device.run("Reduce", [y, indices], [x], [operation.encode()])
    want = getattr(rows, operation)(1)
    assert torch.equal(y.read(), want.values.view(shape))
    assert torch.equal(indices.read(), want.indices.view(shape).int())


@pytest.mark.parametrize("operation", ["max", "min"])
def test_nan_wins(device, operation):
    x = torch.tensor([[-math.inf] * 40, [math.inf] * 40, [*range(40)]]).repeat(2, 1)
    x[3:, 2] = x[3:, 38] = x[5, 1] = math.nan
    y, indices = Buffer(torch.float32, (6, 1)), Buffer(torch.int64, (6, 1))
    for outputs in ([y, None], [None, indices]):
        device.run("Reduce", outputs, [Buffer.of(x)], [operation.encode()])
    torch.testing.assert_close((y.read(), indices.read()), tuple(getattr(x, operation)(1, True)), equal_nan=True)


def test_the_mean_of_nothing_is_nan(main_device):
    y = Buffer(torch.float32, (3, 1))
    main_device.run("Reduce", [y, None], [Buffer(torch.float32, (3, 0))], [b"mean"])
    assert y.read().isnan().all()


def test_refusals(main_device):
    indices = capi.Layout(torch.int64, (3, 1))
    with fails("BAD_TENSOR_SHAPE", "no element to be the max"):
        main_device.create("Reduce", f32(3, 1), None, f32(3, 0), b"max")
    with fails("BAD_TENSOR_SHAPE", "y is [3], but x is [3, 4]"):
        main_device.create("Reduce", f32(3), None, f32(3, 4), b"max")
    with fails("BAD_TENSOR_SHAPE", "indices is [3, 1]"):
        main_device.create("Reduce", f32(1, 4), indices, f32(3, 4), b"min")
    with fails("BAD_PARAM", "a mean has no indices"):
        main_device.create("Reduce", f32(3, 1), indices, f32(3, 4), b"mean")
    with fails("BAD_PARAM", 'operation is "median"'):
        main_device.create("Reduce", f32(3, 1), None, f32(3, 4), b"median")
