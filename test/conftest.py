"""Chooses the devices, and reports a case that was only compiled as such."""

import os
import sys
from itertools import groupby
from random import Random

import pytest
import torch

from scripts import capi
from support.devices import COMPILED, SANITIZED, Device, available_devices, offline, plugin

os.environ.setdefault("INFINI_CACHE_DIR", str(capi.BUILD / "kernel-cache"))
os.environ.setdefault("INFINI_BACKGROUND_THREADS", "0")  # The tests take every core, for the kernels that they need.
os.environ.setdefault("POCL_CACHE_DIR", str(capi.BUILD / "pocl-cache"))
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")  # Otherwise PoCL builds each kernel twice.
if (example := capi.BUILD / "examples/plugin").exists():
    os.environ.setdefault("INFINI_PLUGIN_PATH", str(example))
# The build tree's Python package, also for the processes that tests start.
sys.path.insert(0, str(capi.BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (sys.path[0], os.environ.get("PYTHONPATH"))))


def pytest_addoption(parser):
    parser.addoption("--cpu", action="store_true", help="test on the CPU")
    parser.addoption("--nvidia", action="store_true", help="test on the GPU; fail if there is none")
    parser.addoption("--device", metavar="NAME", help="test on a plug-in's device alone")
    parser.addoption("--sample", type=int, metavar="N", help="only N cases of each test, on each device's best target")
    parser.addoption("--exhaustive", action="store_true", help="also the compiled models' second shapes on the CPU")
    parser.addoption("--per-file", action="store_true", help="with --sample, N cases of each file")


def compile_quickly():
    """Kernels that will not run need no optimisation, which is half of NVRTC's time. It has the option from 12.9 on."""
    os.environ.setdefault("INFINI_NVRTC_OPTIONS", "--Ofast-compile=max")
    try:
        capi.Operator(capi.Handle(capi.NVIDIA, "sm_90"), "Tanh", *[capi.Layout(torch.float32, (4,))] * 2)
    except capi.InfiniError:
        del os.environ["INFINI_NVRTC_OPTIONS"]


def pytest_configure(config):
    if config.getoption("--nvidia") and capi.gpu_count() == 0:
        raise pytest.UsageError("--nvidia was given, but there is no GPU")
    if name := config.getoption("--device"):
        plugin(name)
    elif capi.gpu_count() == 0 and not config.getoption("--cpu"):
        compile_quickly()
    # Several threads on any machine, so that the parallel paths run, but few enough to share it between workers.
    torch.set_num_threads(3)


def pytest_generate_tests(metafunc):
    cpu, nvidia = metafunc.config.getoption("--cpu"), metafunc.config.getoption("--nvidia")
    name = metafunc.config.getoption("--device")
    devices = [plugin(name)] if name else available_devices(cpu or not nvidia, nvidia or not cpu)
    choices = {
        "device": devices,
        "cpu": [d for d in devices if d.kind == capi.CPU],
        "main_device": [d for d in devices if d.is_main],
        "real_device": [d for d in devices if d.is_main and not d.offline],
    }
    for fixture, chosen in choices.items():
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, chosen, ids=str)


def pytest_collection_modifyitems(config, items):
    """Compiling takes most of the time, so a case is compiled once in each dtype: in BF16 for sm_80, which lacks
    instructions for it, and otherwise for sm_90. To a sanitizer, F16 is BF16 over again."""

    def parameters_of(item):
        return getattr(getattr(item, "callspec", None), "params", {})

    def family_of(item):
        return item.nodeid.partition("[")[0]

    with_bf16 = {family_of(item) for item in items if parameters_of(item).get("dtype") is torch.bfloat16}

    def repeats(item):
        device, dtype = str(parameters_of(item).get("device")), parameters_of(item).get("dtype")
        if dtype is None or family_of(item) not in with_bf16:
            return device == "sm_80" and dtype is not None
        return device == ("sm_90" if dtype is torch.bfloat16 else "sm_80") or (SANITIZED and dtype is torch.float16)

    items[:] = [item for item in items if not repeats(item)]
    if config.getoption("--device"):
        items[:] = [item for item in items if any(isinstance(x, Device) for x in parameters_of(item).values())]
    if os.environ.get("INFINI_PRIMITIVES_ONLY") == "1" or config.getoption("--device"):
        items[:] = [item for item in items if not item.get_closest_marker("tuned")]
    if count := config.getoption("--sample"):
        on_main = (
            item for item in items if all(x.is_main for x in parameters_of(item).values() if isinstance(x, Device))
        )
        group_of = (lambda item: item.path) if config.getoption("--per-file") else family_of
        families = [list(cases) for _, cases in groupby(on_main, group_of)]
        items[:] = [item for cases in families for item in Random(0).sample(cases, min(count, len(cases)))]


@pytest.fixture
def gpu(request):
    """The GPU, for tests that need a real one."""
    if capi.gpu_count() == 0 or (request.config.getoption("--cpu") and not request.config.getoption("--nvidia")):
        pytest.skip("needs a GPU")
    return Device("nvidia", capi.NVIDIA)


@pytest.fixture
def nvrtc():
    """Skips a test if there is no compiler for GPU kernels."""
    return offline("sm_90").handle


@pytest.fixture
def random(real_device):
    return lambda *shape: torch.randn(shape, device=real_device.torch)


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def pytest_report_teststatus(report):
    if report.skipped and COMPILED in str(report.longrepr):
        return "compiled", "c", "COMPILED"
    return None
