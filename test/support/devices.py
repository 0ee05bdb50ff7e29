"""Runs operators on Buffers, through the C interface alone."""

import ctypes
import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from unittest import mock

import pytest
import torch

from scripts import capi
from support.buffers import Buffer

COMPILED = "compiled, not run: there is no GPU"
SANITIZED = hasattr(ctypes.CDLL(None), "__asan_init")
H2D, D2H = capi.CONSTANTS["INFINIRT_MEMCPY_H2D"], capi.CONSTANTS["INFINIRT_MEMCPY_D2H"]


@dataclass(frozen=True)
class Device:
    name: str
    kind: int
    environment: tuple = ()
    offline: str | None = None
    is_main: bool = True  # The others of its kind differ from it only in their kernels.

    def __str__(self):
        return self.name

    @property
    def is_plugin(self):
        return self.kind not in (capi.CPU, capi.NVIDIA)

    @property
    def torch(self):
        if self.is_plugin:
            pytest.skip("needs a device of PyTorch's")
        return "cuda" if self.kind == capi.NVIDIA else "cpu"

    @property
    def handle(self):
        return _handle_of(self)

    def create(self, name, *arguments, form=""):
        layouts = (a.layout if isinstance(a, Buffer) else a for a in arguments)
        return capi.Operator(self.handle, name, *layouts, form=form)

    def run(self, name, outputs, inputs, create=(), run=(), form=""):
        """Creates and runs an operator, and checks that nothing but the outputs' elements changed."""
        self.execute(self.create(name, *outputs, *inputs, *create, form=form), outputs, inputs, run)

    def execute(self, operator, outputs, inputs, scalars):
        self.execute_on(operator, [*outputs, *inputs], outputs, scalars)

    def execute_on(self, operator, tensors, written, scalars=()):
        """For an operator whose outputs do not all come first."""
        workspace = Buffer(torch.uint8, (operator.workspace_size,), offset=1)
        with self.mapped([*written, workspace], tensors) as address:
            run = partial(operator.bind, [*map(address, tensors), *scalars], address(workspace))
            if self.kind == capi.NVIDIA:
                with captured(lambda stream: run(stream)()):  # Any first run must allow that.
                    pass
            run()()

    @contextmanager
    def mapped(self, outputs, inputs):
        """Yields a function from each Buffer to its address on the device; NULL for an empty one."""
        if self.offline:
            pytest.skip(COMPILED)
        buffers = {b: b.memory.clone() for b in [*outputs, *inputs] if b is not None}
        with self._placed(buffers, outputs) as bases:
            yield lambda b: None if b is None or b.is_empty else bases[b] + b.start_byte
        for buffer, before in buffers.items():
            if buffer in outputs:
                buffer.assert_only_elements_differ_from(before)
            else:
                assert torch.equal(buffer.memory, before), "an input was written"

    @contextmanager
    def _placed(self, buffers, outputs):
        if self.kind == capi.CPU and not SANITIZED:
            yield {b: b.memory.data_ptr() for b in buffers}
            return
        capi.call("infinirtSetDevice", self.kind, 0)
        # An input ends with its last element, so that a sanitizer sees any read beyond it.
        sizes = {b: len(b.memory) if b in outputs else b.end_byte for b in buffers}
        bases = {b: capi.fetch("infinirtMalloc", ctypes.c_void_p, ..., size) for b, size in sizes.items()}
        try:
            for buffer, base in bases.items():
                capi.call("infinirtMemcpy", base, buffer.memory.data_ptr(), sizes[buffer], H2D)
            yield bases
            capi.call("infinirtDeviceSynchronize")  # Returns the fault of a kernel.
        finally:
            for buffer, base in bases.items():
                capi.call("infinirtMemcpy", buffer.memory.data_ptr(), base, sizes[buffer], D2H)
                capi.call("infinirtFree", base)


@contextmanager
def captured(launch):
    """Captures launch(stream) in the strictest mode, and yields a function that replays it and waits."""
    stream = capi.fetch("infinirtStreamCreate", ctypes.c_void_p, ...)
    with ExitStack() as cleanup:
        cleanup.callback(capi.call, "infinirtStreamDestroy", stream)
        capi.call("infinirtStreamBeginCapture", stream, capi.CONSTANTS["INFINIRT_STREAM_CAPTURE_MODE_GLOBAL"])
        try:
            launch(stream)
        finally:
            graph = capi.fetch("infinirtStreamEndCapture", ctypes.c_void_p, stream, ...)
            cleanup.callback(capi.call, "infinirtGraphDestroy", graph)
        executable = capi.fetch("infinirtGraphInstantiate", ctypes.c_void_p, ..., graph, None, None, 0)
        cleanup.callback(capi.call, "infinirtGraphExecDestroy", executable)

        def replay():
            capi.call("infinirtGraphLuanch", executable, stream)
            capi.call("infinirtStreamSynchronize", stream)

        yield replay


@cache
def _handle_of(device):
    with mock.patch.dict(os.environ, device.environment):
        try:
            return capi.Handle(device.kind, device.offline)
        except capi.InfiniError as error:
            if device.offline and error.status == "DEVICE_NOT_FOUND":
                pytest.skip("needs NVRTC")
            raise


def offline(architecture):
    return Device(architecture, capi.NVIDIA, offline=architecture, is_main=architecture == "sm_90")


def _cpus():
    best = Device("cpu", capi.CPU)
    if SANITIZED:  # That build has one instruction set.
        return [best]
    capped = {
        isa: Device(f"cpu-{isa}", capi.CPU, (("INFINI_CPU_ISA", isa),), is_main=False) for isa in ("avx2", "baseline")
    }
    return [
        best,
        *(d for isa, d in capped.items() if isa in d.handle.description and isa not in best.handle.description),
    ]


def _gpus():
    if capi.gpu_count() == 0:
        return [offline("sm_90"), offline("sm_80")]
    gpu = Device("nvidia", capi.NVIDIA)
    older = Device("nvidia-as-sm_80", capi.NVIDIA, (("INFINI_NVIDIA_FEATURES", "80"),), is_main=False)
    # With INFINI_NVIDIA_FEATURES set, every test and every process runs within those limits alone.
    return [gpu] if "sm_8" in gpu.handle.description or "INFINI_NVIDIA_FEATURES" in os.environ else [gpu, older]


def plugin(name):
    kinds = capi.device_types()
    if kinds.get(name.lower(), capi.CPU) in (capi.CPU, capi.NVIDIA):
        raise pytest.UsageError(f"no plug-in brings {name}; the kinds are {', '.join(kinds)}")
    return Device(name.lower(), kinds[name.lower()])


@cache
def available_devices(cpu, nvidia):
    return (_cpus() if cpu else []) + (_gpus() if nvidia else [])
