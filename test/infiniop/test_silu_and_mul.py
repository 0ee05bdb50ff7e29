import torch
import torch.nn.functional as F

from scripts.capi import Layout
from support import FLOATS, Buffer, Case, assert_within_ulps, each, fails

# The shape is the input's.
CASES = [
    Case("one token", (1, 22016)),
    Case("a batch", (3, 5, 2, 128)),
    Case("halves of odd width", (7, 406), offset=1),
    Case("narrow rows", (9, 4)),
    Case("padded rows", (6, 64), strides=(70, 1), out_strides=(35, 1)),
    Case("column-major", (6, 64), strides=(1, 6)),
    Case("no rows", (0, 64)),
]


@each(CASES, FLOATS)
def test_matches_pytorch(device, case, dtype):
    x = case.input(dtype)
    gate, up = x.double().chunk(2, -1)
    y = Buffer(dtype, gate.shape, case.out_strides)
    device.run("SiluAndMul", [y], [x])
    assert_within_ulps(y, F.silu(gate) * up, 1 if dtype.itemsize == 2 else 5)


def test_says_which_tensor_is_wrong(main_device):
    with fails("BAD_TENSOR_SHAPE", "input is [2, 7]; need an even last extent"):
        main_device.create("SiluAndMul", Layout(torch.float32, (2, 3)), Layout(torch.float32, (2, 7)))
    with fails("BAD_TENSOR_SHAPE", "output is [2, 8], but input of shape [2, 8] needs [2, 4]"):
        main_device.create("SiluAndMul", Layout(torch.float32, (2, 8)), Layout(torch.float32, (2, 8)))
