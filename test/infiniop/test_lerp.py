import torch

from scripts.capi import Layout
from support import Buffer, assert_same_bits, fails, normal
from support.formulas import FormulaTests, in_rows


def reference(start, end, *weights):
    return start + weights[0] * (end - start)


class TestLerp(FormulaTests):
    name = "Lerp"
    reference = reference
    inputs = 3
    create = (99,)

    def values(self, dtype):
        return normal(0.5, 1)((self.inputs, 20_000)).to(dtype)

    def scale(self, start, end, *weight):
        return torch.maximum(start.abs(), ((*weight, *self.create)[0] * (end - start)).abs()).maximum(end.abs())

    def test_inputs_broadcast_by_shape(self, main_device):
        inputs = [Buffer(torch.float32, shape, values=normal()) for shape in ((3, 1, 37), (5, 1), ())]
        self.check(main_device, Buffer(torch.float32, (3, 5, 37)), inputs)


class TestLerpByANumber(TestLerp):
    inputs = 2
    create = (0.3333740234375,)

    def with_absent(self, inputs):
        return [*inputs[:2], None]


def test_the_ends_are_exact(main_device):
    start, end = in_rows(torch.randn(999) * 1e6), in_rows(torch.randn(999))
    for weight, want in ((0, start), (1, end)):
        main_device.run("Lerp", [y := Buffer(end.dtype, end.shape)], [start, end, None], [weight])
        assert_same_bits(y, want)


def test_an_absent_weight_is_not_read(real_device):
    start, end, y = Buffer.of(torch.zeros(3)), Buffer.of(torch.ones(3)), Buffer(torch.float32, (3,))
    operator = real_device.create("Lerp", y, start, end, None, 0.25)
    workspace = Buffer(torch.uint8, (operator.workspace_size,))
    with real_device.mapped([y, workspace], [start, end]) as address:
        operator.bind([address(y), address(start), address(end), 8], address(workspace))()
    assert y.read().tolist() == [0.25] * 3


def test_refuses_an_output_smaller_than_the_inputs(main_device):
    row, matrix = Layout(torch.float32, (3,)), Layout(torch.float32, (2, 3))
    with fails("BAD_TENSOR_SHAPE", "end is [2, 3], which does not broadcast to output of shape [3]"):
        main_device.create("Lerp", row, row, matrix, None, 0.5)
