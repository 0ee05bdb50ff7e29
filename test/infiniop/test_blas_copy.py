from support import Buffer, assert_same_bits, each, random_bits
from support.blas import UPDATES, run
from support.reduction import USUAL


@each(UPDATES, USUAL)
def test_copies_every_bit(main_device, case, dtype):
    x, y = Buffer.of(random_bits(dtype, case.shape), case.strides, case.offset), case.output(dtype)
    run(main_device, "BlasCopy", [x, y], [y])
    assert_same_bits(y, x)
