import torch

from support.elementwise import assert_matches_pytorch_tightly, sigmoid
from support.formulas import FormulaTests


class TestSigmoid(FormulaTests):
    name = "Sigmoid"
    reference = sigmoid


def test_f32_is_within_1e_7_of_pytorch(real_device):
    assert_matches_pytorch_tightly(real_device, "Sigmoid", torch.sigmoid)
