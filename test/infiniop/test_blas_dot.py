import torch

from scripts.capi import Layout
from support import each, fails
from support.blas import UPDATES, check_measure, pair
from support.reduction import USUAL


@each(UPDATES, USUAL)
def test_matches_pytorch(main_device, case, dtype):
    x, y = pair(case, dtype)
    terms = x.double() * y.double()
    check_measure(main_device, "BlasDot", [x, y], terms.sum(), terms.abs().sum())


def test_the_vectors_have_one_length(main_device):
    with fails("BAD_TENSOR_SHAPE", "y is [5] and x is [4]"):
        main_device.create("BlasDot", *(Layout(torch.float32, shape) for shape in ((4,), (5,), ())))
