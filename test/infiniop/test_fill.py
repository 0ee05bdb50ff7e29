import ctypes
import math

import pytest
import torch

from scripts.capi import CONSTANTS, DTYPE_NAMES
from support import Buffer, assert_same_bits, each, fails, random_bits
from support.elementwise import OUTPUT_LAYOUTS

VALUE_TYPES = {"I64": ctypes.c_int64, "U64": ctypes.c_uint64, "F64": ctypes.c_double}


def fill(device, y, value, value_type):
    device.run(
        "Fill", [y], [], run=[ctypes.pointer(VALUE_TYPES[value_type](value)), CONSTANTS[f"INFINI_DTYPE_{value_type}"]]
    )
    return y.read()


@each(OUTPUT_LAYOUTS, [torch.uint8, torch.bfloat16, torch.float32, torch.int64, torch.complex128])
@pytest.mark.parametrize("zero", [False, True])
def test_copies_an_element_of_its_own_dtype(device, case, dtype, zero):
    y, value = case.output(dtype), torch.zeros((), dtype=dtype) if zero else random_bits(dtype, ())
    device.run("Fill", [y], [], run=[value.data_ptr(), CONSTANTS[f"INFINI_DTYPE_{DTYPE_NAMES[dtype]}"]])
    assert_same_bits(y, value.expand(case.shape))


@pytest.mark.parametrize(
    ("dtype", "value", "value_type", "want"),
    [
        (torch.int64, 2**63 - 1, "U64", 2**63 - 1),
        (torch.uint64, 2**63 - 25, "I64", 2**63 - 25),
        (torch.int8, -128.0, "F64", -128),
        (torch.bool, 0.25, "F64", True),
        (torch.float32, 2**60 + 2**36 + 1, "I64", 2**60 + 2**37),  # Through F64 it would round twice, and down.
        (torch.bfloat16, 1 + 2**-8 + 2**-40, "F64", 1 + 2**-7),
        (torch.float16, 65520, "I64", math.inf),
        (torch.float64, -(2**53) - 1, "I64", -(2**53)),
        (torch.complex64, -1.5, "F64", -1.5 + 0j),
        (torch.complex128, 7, "I64", 7 + 0j),
    ],
    ids=str,
)
def test_converts_exactly(main_device, dtype, value, value_type, want):
    assert fill(main_device, Buffer(dtype, (3,)), value, value_type).tolist() == [want] * 3


@each(dtypes=[torch.float8_e4m3fn, torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_rounds_as_pytorch_does(main_device, dtype):
    info = torch.finfo(dtype)
    special = [0, -0.0, math.nan, info.max, info.tiny, 1 + info.eps / 2, 1 + 3 * info.eps / 2, 1e-45, 2**-10, 2**-25]
    for value in torch.cat([torch.tensor(special).clamp(max=400), torch.randn(60) * torch.logspace(-9, 2, 60)]):
        got, want = fill(main_device, Buffer(dtype, ()), value.item(), "F64").double(), value.to(dtype).double()
        assert (got.isnan() and want.isnan()) or (got == want and got.signbit() == want.signbit()), value


@pytest.mark.parametrize(
    ("dtype", "value"), [(torch.uint8, 256), (torch.uint32, -1), (torch.int32, 0.5), (torch.int64, math.nan)], ids=str
)
def test_refuses_what_an_integer_cannot_hold(real_device, dtype, value):
    with fails("BAD_PARAM", f"which {DTYPE_NAMES[dtype]} cannot hold"):
        fill(real_device, Buffer(dtype, (3,)), value, "F64")


def test_refuses_a_missing_or_unknown_value(real_device):
    y = Buffer(torch.float32, (3,))
    with fails("NULL_POINTER", "fill: value is NULL"):
        real_device.run("Fill", [y], [], run=[None, CONSTANTS["INFINI_DTYPE_F32"]])
    with fails("BAD_TENSOR_DTYPE", "the value is F16"):
        real_device.run("Fill", [y], [], run=[b"00", CONSTANTS["INFINI_DTYPE_F16"]])
