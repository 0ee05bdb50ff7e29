import ctypes

import pytest

from scripts import capi
from support.devices import plugin


@pytest.fixture
def opencl(request):
    """The first OpenCL device. Tests of the CPU or of NVIDIA alone leave it out."""
    kind = capi.device_types().get("opencl")
    if request.config.getoption("--cpu") or request.config.getoption("--nvidia"):
        pytest.skip("another device was asked for")
    if kind is None or capi.fetch("infinirtGetDeviceCount", ctypes.c_int, kind, ...) == 0:
        pytest.skip("needs an OpenCL device")
    return plugin("opencl")


@pytest.fixture
def features(monkeypatch):
    """Later descriptors get the kernels of a device that has these."""
    return lambda words: monkeypatch.setenv("INFINI_OPENCL_FEATURES", words)


@pytest.fixture
def as_gpu(opencl, features):
    features("gpu")
    return opencl
