import pytest
import torch

from support import FLOATS, fails
from support.gather import RAGGED, STEPPED, Row, check_moves, f32, table

ROWS = [
    Row("a middle axis", (3, 1, 70), (3, 5, 70)),
    Row("new axes", (45,), (2, 3, 45), RAGGED, RAGGED),
    Row("a column", (7, 1), (7, 33), STEPPED),
    Row("a scalar", (), (4, 9)),
    Row("rank 8", (2, 1, 2, 1, 2, 1, 3), (2, 2, 2, 2, 2, 2, 2, 3)),
    Row("to nothing", (1, 4), (0, 4)),
]


@table(ROWS, [*FLOATS, torch.int8, torch.uint8, torch.int32, torch.int64])
def test_matches_pytorch(main_device, row, dtype):
    check_moves(main_device, "BroadcastTo", row.bits(dtype), row.y.buffer, lambda x: x.expand(row.settings))


@pytest.mark.parametrize("shape", [(2, 4), (1, 3, 4), (0, 4)], ids=str)
def test_refuses_other_shapes(main_device, shape):
    with fails("BAD_TENSOR_SHAPE", "does not broadcast to y of shape [3, 4]"):
        main_device.create("BroadcastTo", f32(3, 4), f32(*shape))
