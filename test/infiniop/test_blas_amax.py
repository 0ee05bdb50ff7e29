import math

import pytest
import torch

from scripts import capi
from scripts.capi import Layout
from support import Buffer, Case, constant, each, fails
from support.blas import BACKWARDS, check_position, position
from support.reduction import USUAL, VECTORS


@each([*VECTORS, BACKWARDS, Case("all tied", (150_001,), values=constant(-2), offset=1)], USUAL)
def test_matches_pytorch(main_device, case, dtype):
    check_position(main_device, "BlasAmax", case.input(dtype))


@pytest.mark.parametrize("first", [1, 2, 17, 4096, 149_999])
def test_ties_go_to_the_first(device, first):
    values = torch.rand(150_001)
    values[first::7] = -2
    assert position(device, "BlasAmax", Buffer.of(values, offset=1)) == first + 1


@pytest.mark.parametrize(("values", "want"), [([math.nan, math.inf, 2], 1), ([1, math.nan, 2], 3), ([1, math.nan], 1)])
def test_nan_is_chosen_only_as_the_first_element(main_device, values, want):
    assert position(main_device, "BlasAmax", Buffer.of(torch.tensor(values + [0.0] * 5000))) == want


def test_positions_beyond_the_integers_of_f32_are_exact(real_device):
    values = torch.zeros(2**24 + 4, dtype=torch.bfloat16)
    values[2**24 :] = 1
    x, result = values.to(real_device.torch), torch.zeros((), dtype=torch.int32, device=real_device.torch)
    capi.TorchOperator(real_device.handle, "BlasAmax", [x, result])()
    assert result == 2**24 + 1


def test_a_stride_of_0_gives_0(main_device):
    assert position(main_device, "BlasAmax", Buffer.of(torch.ones(5), (0,))) == 0


def test_the_result_is_i32(main_device):
    with fails("BAD_TENSOR_DTYPE", "result is I64; need I32"):
        main_device.create("BlasAmax", Layout(torch.float32, (4,)), Layout(torch.int64, ()))
