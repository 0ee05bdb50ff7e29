import math

import pytest
import torch
import torch.nn.functional as F

from support import Buffer, assert_same_bits
from support.elementwise import assert_matches_pytorch_tightly, every_value
from support.formulas import FormulaTests, in_rows, with_other_cpus


def reference(x, beta, threshold):
    return torch.where(beta * x > min(threshold, 700), x, (beta * x).exp().log1p() / beta)


class TestSoftplus(FormulaTests):
    name = "Softplus"
    reference = reference
    create = (1, 20)

    @pytest.mark.parametrize("scalars", [(0.5, 10), (2, math.inf), (-4, 1), (0.75, 20)], ids=str)
    def test_other_scalars(self, main_device, scalars):
        self.create = scalars
        self.check_values(main_device, torch.linspace(-200, 200, 4001))

    def ulps(self, x):
        beta = self.create[0]
        return super().ulps() + (0 if abs(math.frexp(beta)[0]) == 0.5 else (beta * x).clamp(-200, 0).abs())


def test_f32_is_within_1e_7_of_pytorch(real_device):
    assert_matches_pytorch_tightly(real_device, "Softplus", F.softplus, 1, 20)


def test_bf16_has_pytorchs_bits_from_minus_one_to_one(main_device):
    every = every_value(torch.bfloat16)
    x = in_rows(every[every.abs() <= 1])
    for device in with_other_cpus(main_device):
        device.run("Softplus", [y := Buffer(x.dtype, x.shape)], [x], [1, 20])
        assert_same_bits(y, F.softplus(x.read().to(device.torch)).cpu())
