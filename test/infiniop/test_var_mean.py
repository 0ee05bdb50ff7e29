import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails, normal
from support.reduction import USUAL, WALKS, axis_list, check_moments


@each([*WALKS, Case("one element", (5, 1)), Case("a large mean", (3, 5000), values=normal(1e4, 1))], USUAL)
def test_matches_pytorch(main_device, case, dtype):
    check_moments(main_device, "VarMean", case.input(dtype), [case.axis % len(case.shape)])


def test_the_outputs_have_strides_of_their_own(main_device):
    strides = iter([(1, 3), (100, 2)])
    x = Case("", (3, 50, 40)).input(torch.bfloat16)
    check_moments(main_device, "VarMean", x, [1], make_output=lambda *layout: Buffer(*layout, next(strides)))


def test_says_which_output_is_wrong(main_device):
    layouts = [Layout(torch.float32, shape) for shape in ((3,), (4,), (3, 4))]
    with fails("BAD_TENSOR_SHAPE", "var_mean: mean_output is [4]"):
        main_device.create("VarMean", *layouts, *axis_list([1]), True, False)
