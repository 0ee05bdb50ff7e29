import torch

from support import Buffer, each, fails, random_bits
from support.blas import UPDATES, check_swap, run
from support.reduction import USUAL


@each(UPDATES, USUAL)
def test_exchanges_every_bit(main_device, case, dtype):
    layouts = (case.strides, case.offset), (case.out_strides, case.out_offset)
    check_swap(main_device, *(Buffer.of(random_bits(dtype, case.shape), *layout) for layout in layouts))


def test_the_vectors_are_distinct(real_device):
    x = Buffer.of(torch.ones(4))
    with fails("BAD_PARAM", "x and y are the same buffer"):
        run(real_device, "Swap", [x, x], [x])
