import torch

from scripts.capi import Layout
from support import Buffer, assert_same_bits, each, fails
from support.formulas import check_exact, random_integers


@each(dtypes=[torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, torch.uint16, torch.uint32, torch.uint64])
def test_counts_in_and_out_of_range(main_device, dtype):
    x = random_integers(dtype, (9, 1003))
    small = torch.randint(-2, 8 * dtype.itemsize + 3, (6, 1003)).to(dtype)
    counts = torch.cat([small, random_integers(dtype, (3, 1003))])
    check_exact(main_device, "BitwiseRightShift", lambda x, n: x >> (n if 0 <= n < 64 else 64), dtype, x, counts)


def test_one_count_for_all_in_place(main_device):
    x = Buffer.of(random_integers(torch.uint8))
    want = x.read() >> 3
    main_device.run("BitwiseRightShift", [x], [x, Buffer.of(torch.full_like(want, 3), (0, 0))])
    assert_same_bits(x, want)


def test_refuses_floats(main_device):
    with fails("BAD_TENSOR_DTYPE", "y is F32"):
        main_device.create("BitwiseRightShift", *[Layout(torch.float32, (2,))] * 3)
