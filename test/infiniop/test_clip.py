import torch

from scripts.capi import Layout
from support import Buffer, each, fails, normal
from support.formulas import FormulaTests


def reference(x, low, high):
    return torch.maximum(torch.minimum(x, high), low)


class TestClip(FormulaTests):
    name = "Clip"
    reference = reference
    inputs = 3

    @each(dtypes=[torch.bfloat16, torch.float32])
    def test_one_pair_of_bounds(self, main_device, dtype):
        x = Buffer(dtype, (7, 1001), values=normal())
        bounds = [Buffer.of(torch.full(x.shape, bound, dtype=dtype), (0, 0)) for bound in (-0.5, 1.25)]
        self.check(main_device, x, [x, *bounds])


def test_needs_both_bounds(main_device):
    with fails("NULL_POINTER", "the descriptor of max_val is NULL"):
        main_device.create("Clip", *[Layout(torch.float32, (2,))] * 3, None)
