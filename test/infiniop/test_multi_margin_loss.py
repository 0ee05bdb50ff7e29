import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails, uniform
from support.reduction import MEAN, NONE, SUM, USUAL, WALKS, check_multi_margin, random_targets, with_classes_last


@each(
    [*(case for case in WALKS if len(case.shape) == 2 and case.shape[1]), Case("one class", (20, 1))], [torch.float32]
)
def test_matches_pytorch(main_device, case, dtype):
    x = with_classes_last(case, dtype)
    check_multi_margin(main_device, x, Buffer.of(random_targets(x, ignores=False)), None, NONE)


@each(dtypes=USUAL)
@pytest.mark.parametrize("reduction", [NONE, MEAN, SUM])
@pytest.mark.parametrize("p", [1, 2])
def test_weights_powers_and_reductions(main_device, dtype, reduction, p):
    x, weight = Case("", (30, 101)).input(dtype), Buffer(dtype, (101,), (2,), values=uniform(0.5, 2))
    check_multi_margin(main_device, x, Buffer.of(random_targets(x, ignores=False), (3,)), weight, reduction, p)


def test_says_which_argument_is_wrong(main_device):
    y, x, target = Layout(torch.float32, (3,)), Layout(torch.float32, (3, 4)), Layout(torch.int64, (3,))
    with fails("BAD_PARAM", "p is 3"):
        main_device.create("MultiMarginLoss", y, x, target, None, 3, 1, NONE)
    with fails("BAD_TENSOR_SHAPE", "weight is [3]"):
        main_device.create("MultiMarginLoss", y, x, target, y, 1, 1, NONE)
    with fails("BAD_TENSOR_DTYPE", "target is I32; need I64"):
        main_device.create("MultiMarginLoss", y, x, Layout(torch.int32, (3,)), None, 1, 1, NONE)
