import math

import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails
from support.blas import BACKWARDS, check_rotation, pair, run, scalar
from support.reduction import USUAL

IMPLIED = math.nan
FLAGS = [  # param, and the matrix that it stands for
    ([-1, 2, 3, 4, 5], [(2, 4), (3, 5)]),
    ([-3, 2, 3, 4, 5], [(2, 4), (3, 5)]),
    ([0, IMPLIED, 3, 4, IMPLIED], [(1, 4), (3, 1)]),
    ([1, 2, IMPLIED, IMPLIED, 5], [(2, 1), (-1, 5)]),
    ([0.5, 2, IMPLIED, IMPLIED, 5], [(2, 1), (-1, 5)]),
    ([-2, IMPLIED, IMPLIED, IMPLIED, IMPLIED], [(1, 0), (0, 1)]),
]


@each([Case("dense", (1003,), offset=1), BACKWARDS], USUAL)
@pytest.mark.parametrize(("param", "matrix"), FLAGS, ids=str)
def test_each_flag(main_device, case, dtype, param, matrix):
    check_rotation(main_device, "Rotm", *pair(case, dtype), [scalar(dtype, param, (5,))], matrix)


def test_the_identity_does_not_mix_in_infinities(main_device):
    x, y = Buffer.of(torch.tensor([1, math.inf])), Buffer.of(torch.tensor([math.inf, 2]))
    run(main_device, "Rotm", [x, y, scalar(x.dtype, [-2, 0, 0, 0, 0], (5,))], [])  # Checks that nothing changes.


def test_param_is_five_dense_elements(main_device):
    x = Layout(torch.float32, (4,))
    with fails("BAD_TENSOR_SHAPE", "param is [4]; need [5]"):
        main_device.create("Rotm", x, x, x)
    with fails("BAD_TENSOR_STRIDES", "the stride of param is 2"):
        main_device.create("Rotm", x, x, Layout(torch.float32, (5,), (2,)))
