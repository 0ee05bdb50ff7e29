"""The rules that hold for every operator, shown on a few."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int, c_void_p

import pytest
import torch

from scripts import capi
from scripts.capi import Layout, call, fetch
from support import Buffer, assert_same_bits, fails, normal
from support.devices import offline

MATRIX = Layout(torch.float32, (4, 6))


@pytest.mark.parametrize(
    ("layout", "status", "reason"),
    [
        (Layout(torch.uint8, (1,) * 65), "BAD_TENSOR_SHAPE", "the rank is 65; the limit is 64"),
        (Layout(torch.float32, (2**31, 2**31)), "BAD_TENSOR_SHAPE", "overflows 63 bits"),
        (Layout(torch.uint8, (2**63,)), "BAD_TENSOR_SHAPE", "overflows 63 bits"),
        (Layout(torch.float32, (3, 2), (2**61, 1)), "BAD_TENSOR_STRIDES", "overflows 63 bits"),
        (Layout(torch.uint8, (2,), (-(2**63),)), "BAD_TENSOR_STRIDES", "overflows 63 bits"),
    ],
)
def test_tensor_limits(layout, status, reason):
    with fails(status, reason):
        layout.create_descriptor()


def test_tensor_arguments():
    with fails("NULL_POINTER", "shape is NULL"):
        fetch("infiniopCreateTensorDescriptor", c_void_p, ..., 2, None, None, 13)
    with fails("BAD_TENSOR_DTYPE", "20 is not a dtype"):
        fetch("infiniopCreateTensorDescriptor", c_void_p, ..., 0, None, None, 20)
    for dtype in range(20):
        call(
            "infiniopDestroyTensorDescriptor",
            fetch("infiniopCreateTensorDescriptor", c_void_p, ..., 0, None, None, dtype),
        )


def test_destroying_null_succeeds():
    for kind in ("Handle", "TensorDescriptor", "AddDescriptor"):
        assert capi.function(f"infiniopDestroy{kind}")(None) == 0


def test_create_refuses_null(main_device):
    with fails("NULL_POINTER", "add: the descriptor of b is NULL"):
        main_device.create("Add", MATRIX, MATRIX, None)
    with fails("NULL_POINTER", "add: handle is NULL"):
        fetch("infiniopCreateAddDescriptor", c_void_p, None, ..., None, None, None)
    with fails("NULL_POINTER", "add: desc_ptr is NULL"):
        call("infiniopCreateAddDescriptor", main_device.handle.pointer, None, None, None, None)


@pytest.mark.parametrize("strides", [(0, 1), (5, 1), (1, 1), (-3, 1), (4, 2)], ids=str)
def test_an_output_must_not_overlap_itself(main_device, strides):
    with fails("BAD_TENSOR_STRIDES", "output is an output, but overlaps itself"):
        main_device.create("Tanh", Layout(torch.float32, (4, 6), strides), MATRIX)


def test_a_refused_run_writes_nothing(real_device):
    x, y = Buffer(torch.float32, (4, 6), (1, 4), values=normal()), Buffer(torch.float32, (4, 6), (1, 4))
    softmax, tanh = real_device.create("Softmax", y, x, -1), real_device.create("Tanh", MATRIX, x)
    size = softmax.workspace_size
    workspace = Buffer(torch.uint8, (size,))
    with real_device.mapped([], [x, y, workspace]) as address:  # As inputs, they are checked to be unchanged.
        out, source, scratch = address(y), address(x), address(workspace)
        for arguments, status, reason in [
            ((None, scratch, size, out, source), "NULL_POINTER", "softmax: desc is NULL"),
            ((tanh.pointer, scratch, size, out, source), "BAD_PARAM", "softmax: desc is a descriptor of tanh"),
            ((softmax.pointer, scratch, size, out, None), "NULL_POINTER", "x is NULL"),
            ((softmax.pointer, scratch, size, out + 2, source), "BAD_PARAM", "not a multiple of 4 bytes"),
            ((softmax.pointer, None, size, out, source), "NULL_POINTER", "workspace is NULL"),
            ((softmax.pointer, scratch, size - 1, out, source), "INSUFFICIENT_WORKSPACE", f"need {size}"),
        ]:
            with fails(status, reason):
                call("infiniopSoftmax", *arguments, None)
        with fails("BAD_PARAM", "output and input are the same buffer", "the same layout"):
            tanh.bind([source, source], None)()
        with fails("BAD_PARAM", "gemm: c and a are the same buffer"):
            real_device.create("Gemm", *[Layout(torch.float32, (2, 2))] * 3).bind([out, out, source, 1, 0], scratch)()


def test_a_descriptor_outlives_its_handle(real_device):
    handle = capi.Handle(real_device.kind)
    x, y = Buffer(torch.float32, (4, 6), values=normal()), Buffer(torch.float32, (4, 6))
    copy = capi.Operator(handle, "Rearrange", MATRIX, MATRIX)
    handle.destroy()
    assert fetch("infiniopGetDescriptorDeviceType", c_int, copy.pointer, ...) == real_device.kind
    assert fetch("infiniopGetDescriptorDeviceId", c_int, copy.pointer, ...) == 0
    with real_device.mapped([y], [x]) as address:
        copy.bind([address(y), address(x)], None)()
    assert_same_bits(y, x)


@pytest.mark.parametrize("name", ["Softmax", "Gemm"])
def test_threads_share_a_descriptor(real_device, name):
    square = Layout(torch.float32, (300, 300))
    operator = real_device.create(name, square, square, square if name == "Gemm" else -1)
    inputs = [Buffer(torch.float32, (300, 300), values=normal()) for _ in range(6)]

    def run(x):
        y, workspace = Buffer(torch.float32, (300, 300)), Buffer(torch.uint8, (operator.workspace_size,))
        with real_device.mapped([y, workspace], [x]) as address:
            more = [address(x), 1, 0] if name == "Gemm" else []
            operator.bind([address(y), address(x), *more], address(workspace))()
        return y

    with ThreadPoolExecutor(len(inputs)) as pool:
        for together, x in zip(list(pool.map(run, inputs)), inputs, strict=True):
            assert_same_bits(together, run(x))


def test_offline_handles():
    with fails("BAD_PARAM", 'architecture is "hopper"'):
        capi.Handle(capi.NVIDIA, "hopper")
    with fails("DEVICE_ARCHITECTURE_NOT_SUPPORTED", "need sm_80 or later"):
        capi.Handle(capi.NVIDIA, "sm_75")
    with fails("DEVICE_TYPE_NOT_SUPPORTED"):
        capi.Handle(capi.CPU, "avx2")
    with fails("DEVICE_ARCHITECTURE_NOT_SUPPORTED", "cannot compile for sm_999"):
        capi.Operator(offline("sm_999").handle, "Tanh", MATRIX, MATRIX)
    memory = ctypes.create_string_buffer(96)
    with fails("DEVICE_NOT_FOUND", "offline handle"):
        capi.Operator(offline("sm_90").handle, "Tanh", MATRIX, MATRIX).bind([memory, memory], None)()


def test_a_misspelt_setting_is_refused(monkeypatch):
    monkeypatch.setenv("INFINI_CPU_ISA", "avx3")
    with fails("BAD_PARAM", 'INFINI_CPU_ISA is "avx3"'):
        capi.Handle(capi.CPU)
