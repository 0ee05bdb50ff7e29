import pytest
import torch

from scripts.capi import Layout
from support import Buffer, Case, each, fails, normal, uniform
from support.reduction import MEAN, NONE, SUM, USUAL, WHOLES, check_bce, companion


@each([*WHOLES, Case("exp would overflow", (4, 64), values=normal(0, 100))], USUAL)
@pytest.mark.parametrize("reduction", [NONE, MEAN])
def test_matches_pytorch(main_device, case, dtype, reduction):
    x = case.input(dtype)
    check_bce(main_device, x, companion(x, uniform(0, 1)), None, None, reduction)


@pytest.mark.parametrize(
    "shapes",
    [((6, 264), None), ((264,), None), ((6, 1), None), (None, (264,)), ((6, 264), (264,)), ((), (1, 264))],
    ids=str,
)
@pytest.mark.parametrize("reduction", [NONE, SUM])
def test_weights_broadcast(main_device, shapes, reduction):
    x = Case("", (6, 264)).input(torch.float32)
    factors = [None if shape is None else Buffer(x.dtype, shape, values=uniform(0.5, 3)) for shape in shapes]
    check_bce(main_device, x, companion(x, uniform(0, 1)), *factors, reduction)


def test_a_confident_answer_keeps_its_small_loss(main_device):
    x = Buffer.of(torch.tensor([-30.0, 30.0]))
    check_bce(main_device, x, Buffer.of(torch.tensor([0.0, 1.0])), None, None, NONE)


def test_says_which_argument_is_wrong(main_device):
    x = Layout(torch.float32, (3, 4))
    with fails("BAD_TENSOR_SHAPE", "pos_weight is [3], which does not broadcast"):
        main_device.create("BCEWithLogits", x, x, x, None, Layout(torch.float32, (3,)), NONE)
    with fails("BAD_TENSOR_SHAPE", "out is [3, 4]; need one element"):
        main_device.create("BCEWithLogits", x, x, x, None, None, MEAN)
    with fails("BAD_PARAM", "reduction is 3"):
        main_device.create("BCEWithLogits", x, x, x, None, None, 3)
