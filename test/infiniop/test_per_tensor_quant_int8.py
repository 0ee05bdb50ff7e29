import pytest
import torch

from support import FLOATS_UP_TO_32, Buffer, assert_same_bits, each, fails
from support.codes import TENSORS, rounded


@each(TENSORS, FLOATS_UP_TO_32)
@pytest.mark.parametrize("is_static", [False, True])
def test_matches_pytorch(main_device, case, dtype, is_static):
    x, codes, scale = case.input(dtype), case.output(torch.int8), Buffer.of(torch.tensor([0.01]))
    operator = main_device.create("PerTensorQuantI8", codes, scale, Buffer(dtype, (1,)), x)
    main_device.execute_on(operator, [codes, scale, None, x], [codes] if is_static else [codes, scale], [is_static])
    assert scale.read() == (0.01 if is_static else x.read().float().abs().max() / 127)
    assert_same_bits(codes, rounded(x.read().float() * (1 / scale.read()[0])))


def test_ties_and_extremes(device):
    values = torch.tensor([0.5, -0.5, 1.5, 2.5, 0.49999997, 1e30, -torch.inf, torch.nan] * 5)
    codes = Buffer(torch.int8, values.shape)
    device.run("PerTensorQuantI8", [codes], [Buffer.of(torch.ones(1)), None, Buffer.of(values)], run=[True])
    assert codes.read().tolist() == [1, -1, 2, 3, 0, 127, -127, 0] * 5


def test_zeros_and_zero_points(real_device):
    codes, scale, x = Buffer(torch.int8, (4,)), Buffer(torch.float32, (1,)), Buffer.of(torch.zeros(4))
    real_device.run("PerTensorQuantI8", [codes, scale], [None, x], run=[False])
    assert (scale.read().item(), codes.read().tolist()) == (1, [0] * 4)
    with fails("BAD_PARAM", "no asymmetric mode"):
        real_device.run("PerTensorQuantI8", [codes, scale], [Buffer.of(torch.zeros(1)), x], run=[False])


def test_nan_leaves_the_scale_alone(main_device):
    codes, scale = Buffer(torch.int8, (3,)), Buffer(torch.float32, (1,))
    x = Buffer.of(torch.tensor([3, -127, torch.nan]))
    main_device.run("PerTensorQuantI8", [codes, scale], [None, x], run=[False])
    assert (scale.read().item(), codes.read().tolist()) == (1, [3, -127, 0])
