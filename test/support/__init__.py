"""What the tests share: devices, guarded buffers and comparisons."""

from support.buffers import Buffer, Case, constant, normal, random_bits, uniform
from support.checks import FLOATS, HALVES, REAL_TYPES, assert_same_bits, assert_within_ulps, each, fails

__all__ = [
    "FLOATS",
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
    "uniform",
]
