"""The cases that Softmax and LogSoftmax share."""

import math

import torch

from support import Case, constant, normal
from support.rows import ROWS


def with_values_at(index, value):
    def values(shape):
        x = normal()(shape)
        x[..., index] = value
        return x

    return values


CASES = [
    *ROWS,
    Case("scalar", (), axis=0),
    Case("leading axis", (50, 300), axis=0),
    Case("middle axis", (3, 70, 5, 9), axis=1),
    Case("short axis in place", (2, 3, 531), axis=-2, in_place=True),
    Case("long axis with many columns", (4096, 17), axis=0),
    Case("long axis with few columns", (5000, 2), axis=0),
    *(Case(f"aligned columns of {n}", (3, n, 88), axis=1) for n in (8, 9, 64, 256, 257)),
    Case("aligned columns of a misaligned output", (70, 64), out_offset=1, axis=0),
    Case("axis of one", (4, 1, 33), axis=1),
    Case("padded columns", (2, 40, 100), strides=(5000, 110, 1), out_strides=(100, 201, 1), axis=1),
    Case("exp would overflow", (2,), values=constant([95, 96])),
    Case("widely spread", (4, 768), values=normal(0, 30)),
    Case("only -inf", (2, 3), values=constant(-math.inf)),
    Case("masked first tile", (2, 4098), values=with_values_at(slice(4096), -math.inf)),
    Case("masked first segments", (2, 70_001), values=with_values_at(slice(70_000), -math.inf)),
    Case("masked first segments of a huge row", (1, 700_001), values=with_values_at(slice(600_000), -math.inf)),
    Case("NaN in the body", (2, 203), values=with_values_at(2, math.nan)),
    Case("NaN in the tail", (2, 203), values=with_values_at(202, math.nan)),
    Case("+inf", (2, 203), values=with_values_at(7, math.inf)),
]


def softmax(x, axis):
    """On long rows the running sum in torch.softmax is too rough to judge F64 by; torch.sum corrects it."""
    rough = torch.softmax(x, axis)
    return rough / rough.sum(axis, keepdim=True)


def log_softmax(x, axis):
    """Corrected in the same way."""
    rough = torch.log_softmax(x, axis)
    return rough - rough.exp().sum(axis, keepdim=True).log()


def softmax_ulps(want):
    """A result of e^-d comes from a difference d, whose rounding it magnifies."""
    return 8 - want.log().nan_to_num(0, 0, 0)
