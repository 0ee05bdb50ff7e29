import ctypes
import threading
import time
from ctypes import c_float, c_int, c_size_t, c_void_p

import pytest
import torch

from scripts.capi import CONSTANTS, CPU, NVIDIA, call, fetch, gpu_count, library
from support import fails

H2D, D2H, D2D = (CONSTANTS[f"INFINIRT_MEMCPY_{kind}"] for kind in ("H2D", "D2H", "D2D"))
ASCEND = CONSTANTS["INFINI_DEVICE_ASCEND"]


@pytest.fixture
def current(real_device):
    call("infinirtSetDevice", real_device.kind, 0)
    return real_device


def current_device():
    kind, index = c_int(), c_int()
    call("infinirtGetDevice", ctypes.byref(kind), ctypes.byref(index))
    return kind.value, index.value


def download(pointer, size):
    data = ctypes.create_string_buffer(size)
    call("infinirtMemcpy", data, pointer, size, D2H)
    return data.raw


def test_counts_devices():
    call("infinirtInit")
    counts = (c_int * 11)(*[-1] * 11)
    call("infinirtGetAllDeviceCount", counts)
    assert list(counts) == [1, torch.cuda.device_count(), *[0] * 9]
    assert fetch("infinirtGetDeviceCount", c_int, ASCEND, ...) == 0
    with fails("DEVICE_TYPE_NOT_SUPPORTED", "99 is not a device type"):
        fetch("infinirtGetDeviceCount", c_int, 99, ...)


def test_each_thread_has_its_own_device_and_message():
    call("infinirtSetDevice", CPU, 5)
    with fails("NULL_POINTER", "infinirtGetDevice: both pointers are NULL"):
        call("infinirtGetDevice", None, None)
    seen = []
    thread = threading.Thread(target=lambda: seen.append((current_device(), library().infiniGetLastError())))
    thread.start()
    thread.join()
    assert seen == [((CPU, 0), b"")]
    assert current_device() == (CPU, 5)


@pytest.mark.parametrize(
    ("kind", "index", "status"), [(ASCEND, 0, "DEVICE_TYPE_NOT_SUPPORTED"), (NVIDIA, 99, "DEVICE_NOT_FOUND")]
)
def test_a_failed_switch_does_not_fall_back_to_the_cpu(kind, index, status):
    with fails(status):
        call("infinirtSetDevice", kind, index)
    assert current_device() == (kind, index)
    with fails(status):
        fetch("infiniopCreateHandle", c_void_p, ...)
    with fails(status):
        fetch("infinirtMalloc", c_void_p, ..., 8)


def test_a_missing_driver_is_explained():
    if gpu_count() > 0:
        pytest.skip("needs a machine without a GPU")
    with fails("DEVICE_NOT_FOUND", "driver"):
        call("infinirtSetDevice", NVIDIA, 0)


def test_memory_round_trip(current):
    first, second = (fetch("infinirtMalloc", c_void_p, ..., 8) for _ in range(2))
    call("infinirtMemcpy", first, b"abcdefgh", 8, H2D)
    call("infinirtMemset", first + 2, 0x100 + ord("-"), 3)
    call("infinirtMemcpy", second, first, 8, D2D)
    assert download(second, 8) == b"ab---fgh"
    call("infinirtFree", first)
    call("infinirtFree", second)


def test_a_stream_is_ordered_with_plain_copies(current):
    size = 1 << 26
    stream = fetch("infinirtStreamCreate", c_void_p, ...)
    assert (stream is None) == (current.kind == CPU)
    memory = fetch("infinirtMallocAsync", c_void_p, ..., size, stream)
    host = fetch("infinirtMallocHost", c_void_p, ..., 4)
    ctypes.memmove(host, b"last", 4)
    for value in range(8):
        call("infinirtMemsetAsync", memory, value, size, stream)
    call("infinirtMemcpyAsync", memory + size - 4, host, 4, H2D, stream)
    assert download(memory + size - 5, 5) == b"\x07last"
    call("infinirtFreeAsync", memory, stream)
    call("infinirtStreamSynchronize", stream)
    call("infinirtFreeHost", host)
    call("infinirtStreamDestroy", stream)
    call("infinirtDeviceSynchronize")


def test_nothing_is_allowed(current):
    assert fetch("infinirtMalloc", c_void_p, ..., 0) is None
    call("infinirtMemcpy", None, None, 0, H2D)
    call("infinirtMemset", None, 0, 0)
    for release in ("Free", "FreeHost", "StreamDestroy", "EventDestroy"):
        call(f"infinirt{release}", None)


def test_bad_memory_calls_are_refused(current):
    with fails("INTERNAL_ERROR", f"cannot allocate {1 << 60} bytes"):
        fetch("infinirtMalloc", c_void_p, ..., 1 << 60)
    with fails("NULL_POINTER", "src is NULL"):
        call("infinirtMemcpy", ctypes.create_string_buffer(4), None, 4, D2H)
    with fails("BAD_PARAM", "kind 7"):
        call("infinirtMemcpy", None, None, 0, 7)


def test_events_measure_time(current):
    start = fetch("infinirtEventCreate", c_void_p, ...)
    end = fetch("infinirtEventCreateWithFlags", c_void_p, ..., CONSTANTS["INFINIRT_EVENT_BLOCKING_SYNC"])
    call("infinirtEventRecord", start, None)
    call("infinirtEventSynchronize", start)
    time.sleep(0.02)
    call("infinirtStreamWaitEvent", None, start)
    call("infinirtEventRecord", end, None)
    call("infinirtEventSynchronize", end)
    assert fetch("infinirtEventQuery", c_int, end, ...) == CONSTANTS["INFINIRT_EVENT_COMPLETE"]
    assert fetch("infinirtEventElapsedTime", c_float, ..., start, end) >= 19
    call("infinirtEventDestroy", start)
    call("infinirtEventDestroy", end)


def test_an_event_without_timing(gpu):
    call("infinirtSetDevice", gpu.kind, 0)
    event = fetch("infinirtEventCreateWithFlags", c_void_p, ..., CONSTANTS["INFINIRT_EVENT_DISABLE_TIMING"])
    torch.cuda._sleep(10**9)
    call("infinirtEventRecord", event, None)
    assert fetch("infinirtEventQuery", c_int, event, ...) == CONSTANTS["INFINIRT_EVENT_NOT_READY"]
    call("infinirtEventSynchronize", event)
    with fails("INTERNAL_ERROR", "cannot time the events"):
        fetch("infinirtEventElapsedTime", c_float, ..., event, event)


def test_reports_memory_without_changing_the_device(real_device):
    call("infinirtSetDevice", CPU, 3)
    free, total = c_size_t(), c_size_t()
    call("infinirtGetMemInfo", real_device.kind, 0, ctypes.byref(free), ctypes.byref(total))
    assert 0 < free.value <= total.value
    words = (ctypes.c_uint64 * 11)(*[2**64 - 1] * 11)
    call("infinirtGetDeviceResourceSnapshot", real_device.kind, 0, words)
    assert words[:3] == [real_device.kind, CONSTANTS["INFINIRT_RESOURCE_FIELD_MEMORY_CAPACITY"], 0]
    assert words[3] + words[5] == words[4] > 0
    assert words[6:] == [0, 0, 0, 0, 2**64 - 1]
    assert current_device() == (CPU, 3)


def test_the_cpu_has_no_graphs():
    call("infinirtSetDevice", CPU, 0)
    with fails("DEVICE_TYPE_NOT_SUPPORTED", "has no graphs"):
        call("infinirtStreamBeginCapture", None, 0)


def test_a_graph_replays(gpu):
    call("infinirtSetDevice", gpu.kind, 0)
    stream = fetch("infinirtStreamCreate", c_void_p, ...)
    memory = fetch("infinirtMalloc", c_void_p, ..., 2)
    with fails("BAD_PARAM", "9 is not a capture mode"):
        call("infinirtStreamBeginCapture", stream, 9)
    call("infinirtStreamBeginCapture", stream, CONSTANTS["INFINIRT_STREAM_CAPTURE_MODE_RELAXED"])
    call("infinirtMemcpyAsync", memory + 1, memory, 1, D2D, stream)
    graph = fetch("infinirtStreamEndCapture", c_void_p, stream, ...)
    executable = fetch("infinirtGraphInstantiate", c_void_p, ..., graph, None, None, 0)
    call("infinirtGraphDestroy", graph)
    for value in (1, 2):
        call("infinirtMemset", memory, value, 1)
        call("infinirtGraphLuanch", executable, stream)
        assert download(memory, 2) == bytes([value, value])
    call("infinirtGraphExecDestroy", executable)
