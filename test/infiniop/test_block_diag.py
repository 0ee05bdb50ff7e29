from functools import partial

import torch

from scripts import capi
from support import FLOATS, Buffer, assert_same_bits, fails, random_bits
from support.gather import RAGGED, STEPPED, WORDS, Row, f32, table

# The shape is that of each block.
ROWS = [
    Row("three blocks", ((3, 40), (17, 5), (2, 33))),
    Row("one block", ((4, 9),)),
    Row("off alignment", ((5, 21), (6, 1100)), None, RAGGED, RAGGED),
    Row("stepped", ((5, 7), (1, 1), (3, 20)), None, STEPPED, STEPPED),
    Row("blocks without rows or columns", ((0, 3), (2, 2), (4, 0), (0, 0), (1, 5))),
    Row("nothing", ((0, 3),)),
]


def check(device, blocks, make_y):
    words = torch.block_diag(*(block.read().view(WORDS[block.dtype.itemsize]) for block in blocks))
    y = make_y(blocks[0].dtype, words.shape)
    device.execute(capi.BlockDiag(device.handle, y.layout, *(block.layout for block in blocks)), [y], blocks, [])
    assert_same_bits(y, words.view(y.dtype))


@table(ROWS, FLOATS)
def test_matches_pytorch(main_device, row, dtype):
    check(main_device, [row.x.buffer(dtype, shape, random_bits(dtype, shape)) for shape in row.shape], row.y.buffer)


def test_blocks_may_be_broadcast_and_y_column_major(main_device):
    blocks = [Buffer.of(torch.randn(4, 30), strides) for strides in ((0, 1), (1, 0), (1, 4))]
    check(main_device, blocks, lambda dtype, shape: Buffer(dtype, shape, (1, shape[0])))


def test_refusals(main_device):
    create = partial(capi.BlockDiag, main_device.handle, f32(4, 4))
    with fails("BAD_PARAM", "num_inputs is 0"):
        create()
    with fails("NULL_POINTER", "x[1]"):
        create(f32(2, 2), None)
    with fails("BAD_TENSOR_SHAPE", "x[1] is [2]; need rank 2"):
        create(f32(3, 2), f32(2))
    with fails("BAD_TENSOR_DTYPE", "x[0] is F16"):
        create(capi.Layout(torch.float16, (4, 4)))
    with fails("BAD_TENSOR_SHAPE", "too small for x[1]"):
        create(f32(2, 2), f32(2, 3))
    with fails("BAD_TENSOR_SHAPE", "the inputs need [3, 4]"):
        create(f32(2, 2), f32(1, 2))


def test_checks_every_pointer_before_it_writes(real_device):
    y, x = torch.ones(4, 4, device=real_device.torch), torch.zeros(2, 2, device=real_device.torch)
    operator = capi.BlockDiag(real_device.handle, f32(4, 4), f32(2, 2), f32(2, 2))
    workspace = torch.empty(operator.workspace_size, dtype=torch.uint8, device=real_device.torch)
    for status, address in (("NULL_POINTER", None), ("BAD_PARAM", x.data_ptr() + 1), ("BAD_PARAM", y.data_ptr())):
        with fails(status, "x[1]"):
            operator.bind([y.data_ptr(), x.data_ptr(), address], workspace.data_ptr())()
    assert (y == 1).all()
