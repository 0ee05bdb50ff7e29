import torch

from scripts.capi import Layout
from support import each, fails
from support.blas import BACKWARDS, check_measure
from support.reduction import USUAL, VECTORS


@each([*VECTORS, BACKWARDS], USUAL)
def test_matches_pytorch(main_device, case, dtype):
    x = case.input(dtype)
    check_measure(main_device, "Asum", [x], x.double().abs().sum())


def test_x_is_a_vector(main_device):
    with fails("BAD_TENSOR_SHAPE", "x is [3, 4]; need rank 1"):
        main_device.create("Asum", Layout(torch.float32, (3, 4)), Layout(torch.float32, ()))
