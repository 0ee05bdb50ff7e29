"""Times several contenders alternately."""

import ctypes
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from functools import cache

import torch

from scripts import capi

Contenders = Mapping[str, Callable[[], object]]

SECONDS_PER_CONTENDER = 1.0  # Without BF16 instructions, one product of PyTorch's can take longer than that.


def keep_pages() -> None:
    """Restarts the process if need be. Otherwise PyTorch's CPU times are mostly page faults on its fresh outputs."""
    settings = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}
    if not settings.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, {**os.environ, **settings})


@cache
def _cache_flusher() -> torch.Tensor:
    """Reading this empties the L2 cache, and keeps the GPU busy while the host queues the call to be timed."""
    return torch.ones(1 << 28, device="cuda")


def _time_on_gpu(contenders: Contenders, repeats: int) -> dict[str, list[float]]:
    events: dict[str, list[list[torch.cuda.Event]]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            start, end = pair = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
            _cache_flusher().sum()
            start.record()
            contender()
            end.record()
            events[name].append(pair)
    torch.cuda.synchronize()
    return {name: [start.elapsed_time(end) / 1e3 for start, end in pairs] for name, pairs in events.items()}


def _time_on_cpu(contenders: Contenders, repeats: int) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            if sum(seconds[name]) > SECONDS_PER_CONTENDER:
                continue
            start = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - start)
    return seconds


def replay_of(run: Callable[[], object]) -> Callable[[], None]:
    """As a CUDA graph, so that no launch waits for Python."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    replay: Callable[[], None] = graph.replay
    return replay


def median_seconds(contenders: Contenders, device: str, repeats: int) -> dict[str, float]:
    measure = _time_on_gpu if device == "cuda" else _time_on_cpu
    measure(contenders, 2)
    return {name: statistics.median(times) for name, times in measure(contenders, repeats).items()}


def plain_copies(traffic_bytes: int, device: str) -> Contenders:
    """Ways to read half that many bytes and write them elsewhere; the fastest one counts."""
    source = torch.rand(max(traffic_bytes // 8, 1), device=device)
    target = torch.zeros_like(source)
    if device == "cuda":
        return {"copy_": lambda: target.copy_(source)}
    memcpy = ctypes.CDLL(str(capi.BUILD / "lib/libbench_copy.so")).plainCopy
    memcpy.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t]
    return {
        "copy_": lambda: target.copy_(source),
        "memcpy": lambda: memcpy(target.data_ptr(), source.data_ptr(), source.nbytes),
    }


def memsets(target: torch.Tensor, zero: bool) -> Contenders:
    """What a fill is compared with, in place of a copy."""
    byte = 0 if zero else 0x3C  # Some CPUs write zeros faster.
    if target.is_cuda:
        return {"memset": lambda: capi.call("infinirtMemsetAsync", target.data_ptr(), byte, target.nbytes, None)}
    memset = ctypes.CDLL(str(capi.BUILD / "lib/libbench_copy.so")).plainFill
    memset.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t]
    return {"memset": lambda: memset(target.data_ptr(), byte, target.nbytes)}
