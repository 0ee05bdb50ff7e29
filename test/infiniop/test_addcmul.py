import torch

from support import normal
from support.formulas import FormulaTests


def reference(input, tensor1, tensor2, value):
    return input + value * tensor1 * tensor2


class TestAddcmul(FormulaTests):
    name = "Addcmul"
    reference = reference
    inputs = 3
    create = (-1.7001953125,)

    def values(self, dtype):
        return normal(0, 10)((3, 20_000)).to(dtype)

    def scale(self, input, tensor1, tensor2):
        return torch.maximum(input.abs(), (self.create[0] * tensor1 * tensor2).abs())

    def test_neither_the_value_nor_a_product_is_narrowed(self, main_device):
        self.create = (2.0**20,)
        self.check_values(main_device, *torch.tensor([[1], [0.25], [2**-20]], dtype=torch.float16))
