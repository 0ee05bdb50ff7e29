import torch

from scripts.capi import Layout
from support import Case, each, fails
from support.blas import UPDATES, check_axpy, pair
from support.reduction import USUAL


@each([*UPDATES, Case("x is broadcast", (300,), strides=(0,))], USUAL)
def test_matches_pytorch(main_device, case, dtype):
    check_axpy(main_device, *pair(case, dtype))


def test_x_may_be_y(main_device):
    check_axpy(main_device, *[Case("", (1003,)).input(torch.float32)] * 2)


def test_alpha_is_one_element_of_the_same_dtype(main_device):
    x = Layout(torch.float16, (4,))
    with fails("BAD_TENSOR_DTYPE", "alpha is F32"):
        main_device.create("Axpy", Layout(torch.float32, ()), x, x)
    with fails("BAD_TENSOR_SHAPE", "alpha is [4]; need one element"):
        main_device.create("Axpy", x, x, x)
