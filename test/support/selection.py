"""What the tests of TopK, Kthvalue, Argwhere and MaskedSelect share."""

import ctypes

import torch

from scripts import capi
from support.buffers import Buffer
from support.checks import assert_same_bits
from support.devices import D2H

SPECIAL = [0.0, -0.0, torch.inf, -torch.inf, torch.nan, -torch.nan, 1e-40, -1.0, 1.0]


def few_values(shape):
    return torch.randint(-2, 3, shape).double()


def special_values(shape):
    return torch.tensor(SPECIAL, dtype=torch.float64)[torch.randint(len(SPECIAL), shape)]


def ascending(shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float64).view(shape) / 16


def assert_ranks(values, indices, x, axis, ranks, largest=False):
    """The outputs hold these ranks of a stable sort of x."""
    source = x.read()
    if source.dtype in (torch.uint32, torch.uint64):  # PyTorch does not sort these.
        signed = source.view(torch.int32 if source.itemsize == 4 else torch.int64)
        source, keys = signed, signed ^ torch.iinfo(signed.dtype).min
    else:
        keys = source
    order = keys.sort(dim=axis, descending=largest, stable=True).indices.narrow(axis, ranks.start, len(ranks))
    assert torch.equal(indices.read().long(), order.view(indices.shape))
    words = source.view({2: torch.int16, 4: torch.int32, 8: torch.int64}[source.itemsize])
    assert_same_bits(values, words.gather(axis, order).view(x.dtype).view(values.shape))


def check_topk(device, x, k, axis, largest, index_type=torch.int32, output=Buffer):
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    values, indices, settings = output(x.dtype, shape), output(index_type, shape), [k, axis, largest, False]
    device.run("TopK", [values, indices], [x], settings, settings)
    assert_ranks(values, indices, x, axis, range(k), largest)


def check_kthvalue(device, x, k, axis, keepdim=False, index_type=torch.int64, output=Buffer):
    shape = list(x.shape)
    shape[axis : axis + 1 or None] = [1] * keepdim
    values, indices = output(x.dtype, shape), output(index_type, shape)
    device.run("Kthvalue", [values, indices], [x], [k, axis, keepdim])
    assert_ranks(values, indices, x, axis, range(k - 1, k))


def compact(device, name, *inputs):
    """The address and the count that Argwhere or MaskedSelect returns, after its descriptor and workspace are gone."""
    operator = device.create(name, *inputs)
    workspace = Buffer(torch.uint8, (operator.workspace_size,), offset=1)
    result, count = ctypes.c_void_p(1), ctypes.c_size_t(1 << 60)
    with device.mapped([workspace], inputs) as address:
        data, returned = [*map(address, inputs)], [ctypes.byref(result), ctypes.byref(count)]
        operator.bind(returned + data if name == "Argwhere" else data + returned, address(workspace))()
    return result.value, count.value


def _take_from_host(address, result):
    ctypes.memmove(result.data_ptr(), address, result.nbytes)
    capi.delete_array(address)
    return result


def check_argwhere(device, x):
    address, count = compact(device, "Argwhere", x)
    assert address is not None
    got = _take_from_host(address, torch.empty(count, len(x.shape), dtype=torch.int64))
    assert torch.equal(got, torch.argwhere(x.double() != 0))


def check_masked_select(device, x, mask):
    address, count = compact(device, "MaskedSelect", x, mask)
    got = torch.empty(count, dtype=x.dtype)
    if count == 0:
        assert address is None
    elif device.kind == capi.CPU:
        _take_from_host(address, got)
    else:
        capi.call("infinirtMemcpy", got.data_ptr(), address, got.nbytes, D2H)
        capi.call("infinirtFree", address)
    assert_same_bits(got, x.read()[mask.read().view(torch.uint8) != 0])
