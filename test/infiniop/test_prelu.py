import pytest
import torch

from scripts.capi import Layout
from support import Buffer, fails
from support.elementwise import weighted
from support.formulas import FormulaTests


def reference(x, weight):
    if weight.dim() == 1 and x.dim() > 1:
        weight = weight.view(-1, *[1] * (x.dim() - 2))
    return torch.where(x > 0, x, weighted(weight, x))


class TestPrelu(FormulaTests):
    name = "Prelu"
    reference = reference
    inputs = 2

    @pytest.mark.parametrize(
        ("shape", "weight"),
        [((3, 37, 37), (37,)), ((2, 3, 2000), (3,)), ((5, 37), (37,)), ((5, 37), (1,)), ((37,), ()), ((2, 0), (0,))],
        ids=str,
    )
    def test_a_short_weight_runs_along_dimension_1(self, main_device, shape, weight):
        inputs = [Buffer.in_order(torch.randn(size), padding=2) for size in (shape, weight)]
        self.check(main_device, Buffer(torch.float32, shape), inputs)


def test_a_weight_is_not_right_aligned(main_device):
    x = Layout(torch.float32, (2, 3, 4))
    with fails("BAD_TENSOR_SHAPE", "weight is [4] and x is [2, 3, 4]"):
        main_device.create("Prelu", x, x, Layout(torch.float32, (4,)))
