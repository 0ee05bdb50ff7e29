import pytest
import torch

from scripts.capi import Layout
from support import Buffer, each, fails
from support.reduction import WALKS, axis_list, check_all


@each(WALKS, [torch.bool, torch.uint8])
def test_matches_pytorch(device, case, dtype):
    axis = case.axis % len(case.shape)
    # About half of the results are true. Neither the low bit nor the sign of a byte decides.
    values = torch.randint(1, 128, case.shape) * 2 * (torch.rand(case.shape) > 0.7 / max(case.shape[axis], 1))
    check_all(device, Buffer.of(values.to(dtype), case.strides, case.offset), [axis])


@pytest.mark.parametrize("at", [0, 14, 15, 35_000, 70_000])
def test_a_single_zero_is_found(main_device, at):
    values = torch.ones(70_001, dtype=torch.bool)
    values[at] = False
    check_all(main_device, Buffer.of(values, offset=1), [0], keepdim=True)


def test_the_output_is_bool(main_device):
    with fails("BAD_TENSOR_DTYPE", "all: output is U8; need BOOL"):
        main_device.create("All", Layout(torch.uint8, ()), Layout(torch.uint8, (4,)), *axis_list([0]), False)
