import math

import pytest
import torch

from support import Buffer, Case, constant, each
from support.blas import BACKWARDS, check_position, position
from support.reduction import USUAL, VECTORS


@each([*VECTORS, BACKWARDS, Case("all infinite", (300,), values=constant(math.inf))], USUAL)
def test_matches_pytorch(main_device, case, dtype):
    check_position(main_device, "BlasAmin", case.input(dtype))


@pytest.mark.parametrize(("values", "want"), [([math.nan, 0], 1), ([3, math.nan, 2], 3), ([1, 0, -0.0], 2)])
def test_nan_and_ties(main_device, values, want):
    assert position(main_device, "BlasAmin", Buffer.of(torch.tensor(values))) == want
