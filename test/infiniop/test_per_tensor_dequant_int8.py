import torch

from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, random_bits
from support.codes import TENSORS


@each(TENSORS, FLOATS_UP_TO_32)
def test_is_exact(device, case, dtype):
    codes, x = Buffer.of(random_bits(torch.int8, case.shape), case.strides, case.offset), case.output(dtype)
    device.run("PerTensorDequantI8", [x], [codes, Buffer.of(torch.tensor([0.37])), None])
    assert_same_bits(x, (codes.read().float() * torch.tensor(0.37)).to(dtype))
