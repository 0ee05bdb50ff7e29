"""A stream of a green context runs on a few multiprocessors, which hold smaller clusters than the whole GPU."""

import ctypes
from contextlib import contextmanager

import pytest
import torch

from scripts import capi
from scripts.capi import Layout

IGNORE_SM_COSCHEDULING = 1


@contextmanager
def green_stream(multiprocessors, flags):
    driver = ctypes.CDLL("libcuda.so.1")
    if not hasattr(driver, "cuGreenCtxStreamCreate"):
        pytest.skip("needs a driver for CUDA 12.5")
    whole, part = ctypes.create_string_buffer(1024), ctypes.create_string_buffer(1024)
    description, context, stream = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    groups = ctypes.c_uint(1)
    assert driver.cuDeviceGetDevResource(0, whole, 1) == 0
    assert driver.cuDevSmResourceSplitByCount(part, ctypes.byref(groups), whole, None, flags, multiprocessors) == 0
    assert driver.cuDevResourceGenerateDesc(ctypes.byref(description), part, 1) == 0
    assert driver.cuGreenCtxCreate(ctypes.byref(context), description, 0, 1) == 0
    assert driver.cuGreenCtxStreamCreate(ctypes.byref(stream), context, 1, 0) == 0
    try:
        yield stream.value
    finally:
        driver.cuStreamDestroy_v2(stream)
        driver.cuGreenCtxDestroy(context)


@pytest.mark.parametrize(("multiprocessors", "flags"), [(8, 0), (4, IGNORE_SM_COSCHEDULING)])
def test_rows_that_take_clusters_of_any_size(gpu, multiprocessors, flags):
    for width in (20_000, 40_000, 100_000, 200_000):
        x = torch.randn(3, width, device="cuda")
        y = torch.full_like(x, float("nan"))
        softmax = gpu.create("Softmax", Layout.of(y), Layout.of(x), 1)
        workspace = torch.empty(softmax.workspace_size, dtype=torch.uint8, device="cuda")
        torch.cuda.synchronize()
        with green_stream(multiprocessors, flags) as stream:
            softmax.bind([y.data_ptr(), x.data_ptr()], workspace.data_ptr(), stream)()
            capi.call("infinirtStreamSynchronize", stream)
        torch.testing.assert_close(y.double(), x.double().softmax(1), rtol=1e-5, atol=0)
