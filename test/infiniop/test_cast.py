import math

import pytest
import torch

from support import FLOATS_UP_TO_32, REAL_TYPES, Buffer, assert_same_bits, each, fails
from support.checkpoints import F8

BF16, F32, F64, U64 = torch.bfloat16, torch.float32, torch.float64, torch.uint64


def cast(device, x, dtype, place=Buffer.of):
    y = place(torch.full(x.shape, 77).to(dtype))
    device.run("Cast", [y], [place(x)])
    return y.read()


def assert_same_values(got, want):
    """Any NaN stands for any other."""
    assert torch.equal(got.double().isnan(), want.double().isnan())
    assert_same_bits(*(t.view(torch.uint8) if t.dtype is F8 else t for t in (t[t == t] for t in (got, want))))


def saturated(x):
    return x.float().clamp(-448, 448).to(F8)


@each(dtypes=REAL_TYPES)
def test_every_pair(real_device, dtype):
    values = torch.cat([torch.rand(70) * 100, torch.tensor([0, 0.5, 1, 1.5])]).to(dtype)
    for other in REAL_TYPES:
        assert_same_bits(cast(real_device, values, other), values.to(other))


@each(dtypes=FLOATS_UP_TO_32)
def test_every_f8_code(device, dtype):
    codes = torch.arange(256 + 19).byte().view(F8)
    assert_same_values(cast(device, codes, dtype), codes.to(dtype))


@each(dtypes=FLOATS_UP_TO_32)
def test_rounding_to_f8(device, dtype):
    """Every pattern of 16 bits, which has all the ties, and in F32 their neighbours."""
    x = torch.arange(2**16).short().view(BF16 if dtype is F32 else dtype).to(dtype)
    if dtype is F32:
        x = torch.cat([x, x.nextafter(torch.tensor(math.inf)), x.nextafter(torch.tensor(-math.inf))[5:]])
    assert_same_values(cast(device, x, F8), saturated(x))


@pytest.mark.parametrize(("source", "target"), [(F8, BF16), (BF16, F8), (F64, F8), (F8, torch.int16), (U64, F32)])
def test_any_strides(real_device, source, target):
    x = (torch.rand(3, 5, 7) * 200).to(source)
    got = cast(real_device, x, target, lambda t: Buffer.in_order(t, (2, 0, 1), padding=t.itemsize, offset=1))
    assert_same_bits(got, x.to(target))


@each(dtypes=[F32, F64])
def test_the_top_half_of_u64(real_device, dtype):
    just_above_ties = [2**63 + 2**39 + 1, 2**63 + 2**10 + 1]
    x = torch.tensor([2**64 - 1, 2**63, 2**63 - 1, 2**62 + 2**38 + 1, *just_above_ties], dtype=U64)
    assert_same_bits(cast(real_device, x, dtype), x.to(dtype))
    floats = torch.tensor([2.0**63, 1.5 * 2**63, 2.0**64, math.inf, math.nan, -1], dtype=dtype)
    assert cast(real_device, floats, U64).tolist() == [2**63, 3 * 2**62, 2**64 - 1, 2**64 - 1, 0, 2**64 - 1]


def test_integers_wrap_and_floats_are_truncated(real_device):
    assert cast(real_device, torch.tensor([-1.9, 300.5, math.nan]), torch.int8).tolist() == [-1, 44, 0]
    assert cast(real_device, torch.tensor([2**53 + 1, -1]), U64).tolist() == [2**53 + 1, 2**64 - 1]
    assert cast(real_device, torch.tensor([2**40, 0]), torch.bool).tolist() == [True, False]
    assert cast(real_device, torch.tensor([1000, -1000]), F8).tolist() == [448, -448]


def test_what_is_refused(real_device):
    with fails("BAD_TENSOR_DTYPE", "x is C64"):
        real_device.create("Cast", Buffer(F32, (2,)), Buffer(torch.complex64, (2,)))
    with fails("BAD_TENSOR_SHAPE", "y is [3]"):
        real_device.create("Cast", Buffer(F8, (3,)), Buffer(F32, (2,)))
