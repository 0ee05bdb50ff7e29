"""Level-1 BLAS operators, whose outputs do not come first, beside their references in float64."""

import torch

from support.buffers import Buffer, Case, constant
from support.checks import assert_same_bits, assert_within_ulps
from support.reduction import VECTORS

BACKWARDS = Case("a negative stride", (300,), strides=(-2,))
# For operators that write their vectors, so that the second one's layout matters too.
UPDATES = [
    *VECTORS,
    BACKWARDS,
    Case("the other strided", (2500,), out_strides=(2,)),
    Case("the other shifted", (2500,), out_offset=3),
]


def pair(case, dtype):
    return case.input(dtype), Buffer(dtype, case.shape, case.out_strides, case.out_offset, case.values)


def scalar(dtype, value, shape=()):
    return Buffer(dtype, shape, values=constant(value))


def run(device, name, tensors, written, from_lowest=False):
    """With `from_lowest`, a vector is passed by its lowest address."""
    operator = device.create(name, *tensors)
    workspace = Buffer(torch.uint8, (operator.workspace_size,), offset=1)
    with device.mapped([*written, workspace], tensors) as address:

        def pointer(t):
            backwards = from_lowest and not t.is_empty and t.shape and t.strides[0] < 0
            return address(t) + (t.shape[0] - 1) * t.strides[0] * t.dtype.itemsize if backwards else address(t)

        operator.bind([*map(pointer, tensors)], address(workspace))()


def check_measure(device, name, inputs, want, scale=0):
    result = Buffer(inputs[0].dtype, ())
    run(device, name, [*inputs, result], [result], from_lowest=name != "Asum")
    assert_within_ulps(result, torch.as_tensor(want, dtype=torch.float64), 16, scale)


def position(device, name, x):
    result = Buffer(torch.int32, (1,))
    run(device, name, [x, result], [result])
    return result.read().item()


def check_position(device, name, x):
    search = torch.argmax if name == "BlasAmax" else torch.argmin
    assert position(device, name, x) == (0 if x.is_empty else search(x.double().abs()) + 1)


def check_rotation(device, name, x, y, scalars, matrix):
    old = x.double(), y.double()
    run(device, name, [x, y, *scalars], [x, y], from_lowest=True)
    for got, (a, b) in zip((x, y), matrix, strict=True):
        assert_within_ulps(got, a * old[0] + b * old[1], 2, scale=(a * old[0]).abs() + (b * old[1]).abs())


def check_axpy(device, x, y):
    want, scale = 0.75 * x.double() + y.double(), x.double().abs() + y.double().abs()
    run(device, "Axpy", [scalar(x.dtype, 0.75), x, y], [y])
    assert_within_ulps(y, want, 2, scale)


def check_swap(device, x, y):
    old = x.read(), y.read()
    run(device, "Swap", [x, y], [x, y])
    assert_same_bits(x, old[1])
    assert_same_bits(y, old[0])
