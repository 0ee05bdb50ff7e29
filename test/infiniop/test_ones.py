import torch

from support import REAL_TYPES, Buffer, each, fails
from support.elementwise import OUTPUT_LAYOUTS, check_constant


@each(OUTPUT_LAYOUTS, REAL_TYPES)
def test_sets_the_elements_and_not_the_padding(device, case, dtype):
    check_constant(device, "Ones", 1, case, dtype)


def test_x_may_be_null(device):
    y = Buffer(torch.float32, (5,))
    device.run("Ones", [y], [None])
    assert y.read().tolist() == [1] * 5


def test_refuses_complex_numbers(main_device):
    with fails("BAD_TENSOR_DTYPE", "ones: y is C64"):
        main_device.create("Ones", Buffer(torch.complex64, (5,)), None)
