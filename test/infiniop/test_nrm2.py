import math

import pytest
import torch

from support import Buffer, each, normal
from support.blas import BACKWARDS, check_measure
from support.reduction import USUAL, VECTORS


@each([*VECTORS, BACKWARDS], USUAL)
def test_matches_pytorch(main_device, case, dtype):
    x = case.input(dtype)
    check_measure(main_device, "Nrm2", [x], x.double().norm())


@each(dtypes=[*USUAL, torch.float64])
def test_squares_neither_overflow_nor_underflow(main_device, dtype):
    info = torch.finfo(dtype)
    for size in (info.tiny / 16, info.tiny, info.tiny**0.5, info.tiny**0.25, info.max**0.5, info.max / 64):
        x = Buffer(dtype, (300,), values=normal(0, size))
        check_measure(main_device, "Nrm2", [x], math.hypot(*x.double().tolist()))


@pytest.mark.parametrize(
    ("values", "want"), [([1, math.nan, math.inf], math.nan), ([1, -math.inf], math.inf), ([0, 0], 0)]
)
def test_special_values(main_device, values, want):
    check_measure(main_device, "Nrm2", [Buffer.of(torch.tensor(values, dtype=torch.float32))], want)
