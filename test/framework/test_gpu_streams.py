"""Contexts, streams and graphs."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

from scripts.capi import TorchOperator


def softmax_of(gpu, x):
    return TorchOperator(gpu.handle, "Softmax", [torch.empty_like(x), x], [-1])


def assert_is_softmax(operator):
    y, x = operator.tensors
    torch.cuda.synchronize()
    torch.testing.assert_close(y, torch.softmax(x, -1), rtol=1e-4, atol=0)


@pytest.mark.parametrize("foreign_context", [False, True])
def test_runs_on_a_thread_with_another_context_or_none(gpu, foreign_context):
    driver = ctypes.CDLL("libcuda.so.1")
    a, b = torch.randn(64, 64, device="cuda"), torch.randn(64, 64, device="cuda")
    softmax, gemm = softmax_of(gpu, a), TorchOperator(gpu.handle, "Gemm", [torch.empty_like(a), a, b], run=[1, 0])

    def run():
        before, after = ctypes.c_void_p(), ctypes.c_void_p()
        if foreign_context:
            assert driver.cuCtxCreate_v2(ctypes.byref(before), 0, 0) == 0
        softmax()
        gemm()
        driver.cuCtxGetCurrent(ctypes.byref(after))
        if foreign_context:
            driver.cuCtxDestroy_v2(before)
        return before.value, after.value

    with ThreadPoolExecutor(1) as new_thread:
        before, after = new_thread.submit(run).result()
    assert before == after
    assert_is_softmax(softmax)
    torch.testing.assert_close(gemm.tensors[0], a @ b)


@pytest.mark.parametrize("create_while_capturing", [False, True])
@pytest.mark.parametrize("rows", [1, 88])
def test_the_very_first_run_can_be_captured(gpu, rows, create_while_capturing):
    width = 1000 + 8 * create_while_capturing
    x, weight = torch.zeros(rows, 512, device="cuda"), torch.randn(512, width, device="cuda") / 20
    y = torch.empty(rows, width, device="cuda")

    def create():
        return [
            TorchOperator(gpu.handle, "Gemm", [y, x, weight], run=[1, 0]),
            TorchOperator(gpu.handle, "Gelu", [y, y]),
            TorchOperator(gpu.handle, "LogSoftmax", [y, y], [-1]),
        ]

    assert gpu.handle
    operators = [] if create_while_capturing else create()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for operator in (operators := operators or create()):
            operator.on_stream(torch.cuda.current_stream().cuda_stream)()
    for _ in range(2):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(y, F.log_softmax(F.gelu(x @ weight), -1))


def test_a_long_prefill_can_be_replayed(gpu):
    """Its blocks count off their work in the workspace, which each run must reset."""
    q, k, out = torch.zeros(3, 2, 32, 1024, 64, device="cuda", dtype=torch.float16)
    attention = TorchOperator(gpu.handle, "FlashAttention", [out, q, k, k, torch.full((2,), 1024).cuda()], [0.125, 1])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(2):
            attention.on_stream(torch.cuda.current_stream().cuda_stream)()
    for _ in range(2):
        q.normal_(), k.normal_()
        graph.replay()
        want = F.scaled_dot_product_attention(q.float(), k.float(), k.float(), is_causal=True)
        torch.testing.assert_close(out.float(), want, atol=4e-3, rtol=2e-3)


def test_scratch_belongs_to_the_run(gpu):
    """Rows this long are merged through the workspace."""
    first, second = (softmax_of(gpu, torch.randn(2, 2_000_000, device="cuda") * scale) for scale in (1, 3))
    assert first.operator.workspace_size > 0
    second.operator = first.operator
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        first.on_stream(torch.cuda.current_stream().cuda_stream)()
    softmax_of(gpu, torch.randn(8, 4_000_000, device="cuda"))()
    streams = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    for _ in range(20):
        with torch.cuda.stream(streams[0]):
            graph.replay()
        second.on_stream(streams[1].cuda_stream)()
    assert_is_softmax(first)
    assert_is_softmax(second)


def test_one_kernel_with_much_and_little_shared_memory(gpu):
    """Both widths take the same kernel; the first needs over 48 KB."""
    inputs = [torch.randn(300, width, device="cuda") for width in (140_000, 76_000)]
    start = threading.Barrier(2)

    def run(x):
        start.wait()
        operator = softmax_of(gpu, x)
        for _ in range(50):
            operator()
        return operator

    assert gpu.handle
    with ThreadPoolExecutor(2) as pool:
        for operator in pool.map(run, inputs):
            assert_is_softmax(operator)


def test_overlapping_launches_wait_for_each_other(gpu):
    x, flipped, one = (torch.full((256, 256), value, device="cuda") for value in (0.0, 0.0, 1.0))
    steps = [
        TorchOperator(gpu.handle, "Add", [flipped, x, one]),
        TorchOperator(gpu.handle, "Rearrange", [x, flipped.t()]),
    ]
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for step in steps * 500:
            step.on_stream(torch.cuda.current_stream().cuda_stream)()
    for _ in range(10):
        graph.replay()
    for step in steps * 5000:
        step()
    assert (x == 10_000).all()
