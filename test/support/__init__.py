"""What the tests share: devices, guarded buffers and comparisons."""

from support.buffers import Buffer, Case, constant, normal, random_bits, strides_in_order, uniform
from support.checks import (
    FLOATS,
    FLOATS_UP_TO_32,
    HALVES,
    REAL_TYPES,
    assert_same_bits,
    assert_within_ulps,
    each,
    fails,
)

__all__ = [
    "FLOATS",
    "FLOATS_UP_TO_32",
    "HALVES",
    "REAL_TYPES",
    "Buffer",
    "Case",
    "assert_same_bits",
    "assert_within_ulps",
    "constant",
    "each",
    "fails",
    "normal",
    "random_bits",
    "strides_in_order",
    "uniform",
]
