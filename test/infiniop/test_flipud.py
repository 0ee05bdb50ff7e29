import torch

from support import FLOATS, each, fails
from support.gather import BACKWARDS, CHANNELS_LAST, DENSE, RAGGED, Row, check_moves, f32, table

ROWS = [
    Row("images", (5, 3, 70)),
    Row("a vector", (203,)),
    Row("off alignment", (7, 45), None, RAGGED, RAGGED),
    Row("transposed", (4, 40, 50), None, CHANNELS_LAST),
    Row("already backwards", (9, 20), None, BACKWARDS),
    Row("one row", (1, 9)),
    Row("no rows", (0, 9)),
]


@table(ROWS, [*FLOATS, torch.int8])
def test_matches_pytorch(main_device, row, dtype):
    check_moves(main_device, "Flipud", row.bits(dtype), row.y.buffer, torch.flipud)


@each(dtypes=[torch.int8, *FLOATS])
def test_reverses_a_vector_on_every_target(cpu, dtype):
    check_moves(cpu, "Flipud", ROWS[1].bits(dtype), DENSE.buffer, torch.flipud)


def test_refusals(main_device):
    with fails("BAD_TENSOR_SHAPE", "need rank 1 or more"):
        main_device.create("Flipud", f32(), f32())
    with fails("BAD_TENSOR_SHAPE", "need one shape"):
        main_device.create("Flipud", f32(2, 3), f32(3, 2))
