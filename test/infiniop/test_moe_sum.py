import torch

from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each


@each([((5, 8, 2048), 0), ((3, 1, 37), 1)], FLOATS_UP_TO_32)
def test_matches_pytorch(main_device, case, dtype):
    """The terms are on a grid on which every partial sum is exact in F32, and in no narrower type."""
    shape, offset = case
    x = Buffer.in_order((torch.randint(-(1 << 20), 1 << 20, shape) / (1 << 18)).to(dtype), offset=offset)
    output = Buffer(dtype, shape[::2])
    main_device.run("MoeSum", [output], [x])
    assert_same_bits(output, x.double().sum(1).to(dtype))
