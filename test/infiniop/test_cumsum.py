import pytest
import torch

from scripts import capi
from support import FLOATS, Buffer, assert_same_bits, fails, random_bits
from support.gather import BACKWARDS, RAGGED, Row, check_blends, f32, table

# The setting is the axis.
ROWS = [
    Row("rows", (5, 333), -1, RAGGED, RAGGED),
    Row("columns", (2, 40, 35), 1, BACKWARDS),
    Row("one long line", (50001,), 0),
    Row("no lines", (0, 3), 1),
]


@table(ROWS, FLOATS)
def test_floats(real_device, row, dtype):
    check_blends(
        real_device, "CumSum", row.numbers(dtype), row.y.buffer, lambda x: x.cumsum(row.settings), [row.settings]
    )


@pytest.mark.parametrize("row", ROWS, ids=str)
@pytest.mark.parametrize(("dtype", "result"), [(torch.int64,) * 2, (torch.int32, torch.int64), (torch.uint8,) * 2])
def test_integers_are_exact_and_wrap(real_device, row, dtype, result):
    x, y = row.bits(dtype), row.y.buffer(result, row.shape)
    real_device.run("CumSum", [y], [x], [row.settings])
    assert_same_bits(y, x.read().cumsum(row.settings).to(result))


def test_in_place(main_device):
    x = Buffer(torch.int64, (3, 70), values=random_bits(torch.int64, (3, 70)))
    want = x.read().cumsum(1)
    main_device.run("CumSum", [x], [x], [1])
    assert_same_bits(x, want)


def test_refusals(main_device):
    with fails("BAD_TENSOR_DTYPE", "y is I64"):
        main_device.create("CumSum", capi.Layout(torch.int64, (3,)), f32(3), 0)
    with fails("BAD_PARAM", "axis is 1"):
        main_device.create("CumSum", f32(3), f32(3), 1)
